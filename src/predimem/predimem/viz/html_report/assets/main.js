// The address says what shows, so that an episode can be linked to and the browser's Back works.

let overview = null;
let overviewScroll = 0;

function route() {
  const main = document.querySelector("main");
  const index = RUN.episodes.length === 1 ? 0 : Number(location.hash.match(/^#episode-(\d+)$/)?.[1]);
  const episode = RUN.episodes[index];
  if (overview?.isConnected) overviewScroll = scrollY;
  for (const video of main.querySelectorAll("video")) URL.revokeObjectURL(video.src);
  document.onkeydown = null;
  fill(main, episode ? episodeView(index) : (overview ??= el("div.overview", evaluationView())));
  document.title = `${episode ? `${episode.task}, seed ${episode.seed}` : RUN.folder} · PrediMem`;
  scrollTo(0, episode ? 0 : overviewScroll);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
