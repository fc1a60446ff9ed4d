"""Spares the job runner's tests a process for each worker."""

import pickle


class InlineWorker:
    """A worker in this process."""

    where, work = "", None

    def send(self, request):
        self.request = pickle.loads(request)  # noqa: S301

    def receive(self):
        self.work, value = (self.work, self.work(self.request)) if self.work else (self.request, None)
        return pickle.dumps((value, None))

    def dismiss(self):
        pass

    def close(self, *, gently):
        pass
