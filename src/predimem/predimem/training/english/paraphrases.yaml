# Model-written paraphrases of the shipped tasks' instructions, for training. `eval --reword` has others.
# (a|b) is either. An entry also serves an instruction that differs only in its things or numbers, so name those as it does.
version: 1
paraphrases:
  Put the cookies, then the sauce, in the basket whose lamp was lit.:
    - (First|Start with) the cookies (and then|and after that|followed by) the sauce, (both|they go|put them) in the basket (that lit up|whose light was on|with the lit lamp).
    - (One|A) basket (had its lamp on|will light up|lights up). Put the cookies (in it|there) (first|), (then|and then|followed by) the sauce.
    - (See|Remember|Note) which (basket lights up|basket's lamp is on|lamp was on) and put the cookies (and then|followed by|and after them) the sauce in (it|that basket|that one).
    - Cookies first, sauce (second|next|after|last), (both|) into the (lit|lit up|indicated) basket.
    - In the basket (where the lamp was on|that had the light on|marked by the lamp), put (first|) the cookies and (then|afterwards) the sauce.
    - Put the cookies in the basket (that was lit|with the lamp that was on|whose lamp came on), (then|and then) (do the same with|add|put in) the sauce (too|as well|).
    - Put the cookies (before|ahead of) the sauce in the basket (that was lit up|whose lamp was on).
    - Put the sauce in the (lit basket|basket whose lamp was lit), but (only after the cookies|the cookies go in first|do the cookies first).
    - (Before|Prior to) the sauce, put the cookies in the basket whose lamp was on.
    - Whichever basket (lit up|had its lamp on|the lamp showed) gets the cookies and then the sauce.
    - The cookies and the sauce go in the basket (that had its lamp lit|the light pointed to), (in that order|cookies first|sauce last).
    - (Fill|Load) the basket (that lit up|whose lamp was on) with the cookies (first and|and then|followed by) the sauce.
    - (Pick up|Take) the cookies and put them in the (lit basket|basket with the light), then (take|pick up) the sauce and put it in (the same basket|there too).
    - cookies then sauce (in|to) (lit basket|the basket that had the lamp on)
  Put the butter in the basket that flashed first, then the popcorn in the one that flashed second.:
    - (The|) butter goes in the first basket (to flash|that flashed|) and the popcorn (goes|) in the second (one|basket|to flash|).
    - (Two baskets flash|The baskets will flash in turn|Watch the two flashes). (Put the|) butter in the first (one|), (then|and) popcorn in the second.
    - First flash, butter. Second flash, popcorn. Put each in (that|the matching) basket.
    - Whichever basket flashed first gets the butter, (and|then) (the one that flashed|whichever flashed) (second|next|after it) gets the popcorn.
    - Put the butter (where the first flash was|in the basket of the first flash) and (then|) the popcorn (where the second was|in the basket of the second flash).
    - Into the basket whose lamp flashed first put the butter, and into the one (whose lamp flashed|that flashed) (second|next|later) the popcorn.
    - Follow the (order of the|) flashes, butter to the first basket, (then|) popcorn to the second basket.
    - (Remember|Note) the order in which the baskets flash, (and|then) put the butter in the first and the popcorn in the (second|next).
    - (First|) put the butter in the first flashing basket, (after that|then) put the popcorn in the (second flashing basket|basket that flashed second|one that flashed after it).
    - butter (in|to) basket that flashed first, popcorn (in|to) (basket|the one) that flashed second
  Put the two items whose colours flashed in the basket, in that order.:
    - Two colours (flash|will flash|flashed). Put the (matching items|items of those colours|items with these colours) in the basket in (the same|that) order.
    - (Watch|Remember) (which colours flash|the flashing colours|the colour sequence) and put (those|the matching) (two|) items in the basket, (in order|in the same order|in the order shown).
    - In the order (that|in which) the colours flashed, put (the two|both) matching items in the basket.
    - Put the item (of|that matches) the first colour (that flashed|) in the basket, then the (one|item) (of|that matches) the second (colour|).
    - The (signal|lamp|lights) flashed two colours, (and|so) the items (in|of|with) those colours go in the basket (in that order|first one first|in sequence).
    - (Fill|Load) the basket with the two items (that match|named by|shown by) the flashed colours, (following the order of the flashes|keeping the order|as they flashed).
    - Put in the basket the two items whose colours (were flashed|you saw flash|lit up), (in the order they flashed|one after the other as shown|same order).
    - (Find|Pick up) (both|the two) items matching the flashing colours and put them in the basket in (flash order|the order they appeared).
    - (two|) flashed colours, matching items (in|to) basket, (same|in) order
  Look into each drawer from top to bottom, then put the butter in the one that holds something.:
    - Check (all the|all three|the|every one of the) drawers, (top to bottom|from the top down|starting at the top|top first), and put the butter in the (one|drawer) that (is not empty|has something in it|is occupied).
    - (Open|Check) the top, middle and bottom drawers (in turn|in that order|one by one). The butter goes in the (occupied one|one with an item inside|non-empty one).
    - (Starting from|Beginning with) the top (drawer|one|), (look in|open) (each drawer|them all|all the drawers) (and work down|going down|), then put the butter (where you found something|in whichever drawer has something inside).
    - (Find|See) which drawer (has something in it|is occupied|already contains an item) by checking (them all|each|) from top to bottom, and put the butter (in it|there|in that one).
    - Put the butter in the drawer that (is not empty|already has something in it|holds an item), (after checking|once you have opened|but first check) (all of them|each drawer|all three) from the top down.
    - (One|Only one) (of the drawers|drawer) (has something in it|is in use|is occupied). Check (them all|each|) top down, (then|and) (add the butter to it|put the butter in that one).
    - (Go|Work your way) down the drawers (and look in each|opening each one|), then the butter goes (in|with) (whichever one was not empty|the one that had stuff in it).
    - Check the drawers (and|then) put the butter in the (occupied|non-empty|full) (one|drawer).
    - top to bottom, (check|open) (every drawer|all drawers), butter (goes|) in (the one with something in it|occupied drawer|the one that is not empty)
  Look into each drawer from bottom to top, then put the butter in the one that holds something.:
    - Check (all the|all three|the) drawers, (bottom to top|from the bottom up|starting at the bottom|bottom first), and put the butter in the (one|drawer) that (is not empty|has something in it|is occupied).
    - (Open|Check) the bottom, middle and top drawers (in turn|in that order|one by one). The butter goes in the (occupied one|one with an item inside|non-empty one).
    - (Starting from|Beginning with) the bottom (drawer|one|), (look in|open) (each drawer|them all) (and work up|going up|), then put the butter (where you found something|in whichever drawer has something inside).
    - Put the butter in the drawer that (is not empty|already has something in it), (after checking|but first check) (all of them|each drawer) from the bottom up.
    - (Go|Work your way) up the drawers (and look in each|opening each one|), then the butter goes in (whichever one was not empty|the one that had stuff in it).
  Look into each drawer from top to bottom, then put the butter in the one that is empty.:
    - Check (all the|all three|the|every one of the) drawers, (top to bottom|from the top down|starting at the top|top first), and put the butter in the (empty one|empty drawer|one with nothing in it|one that has nothing inside).
    - (Open|Check) the top, middle and bottom drawers (in turn|in that order|one by one). The butter goes in the (empty one|one without anything inside|one that holds nothing).
    - (Starting from|Beginning with) the top (drawer|one|), (look in|open) (each drawer|them all|all the drawers) (and work down|going down|), then put the butter (where you found nothing|in whichever drawer is empty).
    - (Find|See) which drawer (has nothing in it|is empty|is not occupied) by checking (them all|each|) from top to bottom, and put the butter (in it|there|in that one).
    - Put the butter in the (empty drawer|drawer that has nothing in it|drawer that does not hold anything), (after checking|once you have opened|but first check) (all of them|each drawer|all three) from the top down.
    - (One|Only one) (of the drawers|drawer) (has nothing in it|is empty). Check (them all|each|) top down, (then|and) put the butter (in that one|there).
    - (Go|Work your way) down the drawers (and look in each|opening each one|), then the butter goes in (whichever one was empty|the one that had nothing in it).
    - Check the drawers (and|then) put the butter in the empty (one|drawer).
    - top to bottom, (check|open) (every drawer|all drawers), butter (goes|) in (the one with nothing in it|empty drawer|the empty one)
  Pour ketchup onto the cookies once for each lamp that was lit, then put it in the drainer.:
    - Count the (lit lamps|lamps that are on|lamps that light up) and pour ketchup on the cookies that many times, then put (it|the ketchup|the bottle) in the drainer.
    - For (each|every) (lit lamp|lamp that was on), (pour ketchup on the cookies once|give the cookies one pour of ketchup). (Then|Afterwards) the (ketchup|bottle) goes in the drainer.
    - Pour ketchup over the cookies as many times as (there were lamps on|lamps were lit|the number of lit lamps), and (then|) (put|leave) (it|the bottle) in the drainer.
    - One pour of ketchup on the cookies per (lit lamp|lamp that was on|lamp), then (ketchup|bottle|put it) in the drainer.
    - However many lamps (were lit|came on), (that is how many times to|that many times) pour ketchup on the cookies. Finish by putting it in the drainer.
    - The number of lamps (that were on|lit) (tells you|is) (how often|how many times) to pour ketchup onto the cookies; (after that|when done) put the (ketchup|bottle) in the drainer.
    - Ketchup on the cookies, once per lit lamp, (and then|then) (it goes|) (into|to) the drainer.
    - The cookies get (a|one) pour of ketchup for each lamp (you saw lit|that lit up), (then|and) the ketchup (ends up|goes) in the drainer.
  Pour ketchup into the pan once for each red flash while the white lamp was lit, then put it back.:
    - Count the red flashes (while|as long as|during the time) the white lamp is (on|lit), pour ketchup in the pan that many times, and (put it back|return the bottle|put the ketchup back).
    - For (each|every) (red flash|time the red lamp flashed) (while the white lamp was on|during the white light), (pour ketchup in the pan once|give the pan one pour of ketchup). Then (return it|put the ketchup back).
    - While the white lamp is (on|lit), count (the red flashes|how often the red one flashes). Pour that many (times|pours of) ketchup into the pan, then put (it|the bottle) back.
    - Pour ketchup in the pan as many times as (the red lamp flashed|red flashed|there were red flashes) (with the white one on|while white was lit), then (return|put back) the (ketchup|bottle).
    - One pour of ketchup (in|into) the pan per red flash (seen|) (while white was on|under the white lamp|), (then|and) (put it back|ketchup back where it was).
    - However many times red flashed while the white lamp was on, pour ketchup in the pan that often and (put it back|return it).
    - The number of red flashes (during the white lamp|while white is lit) (tells you|is) how many times to pour ketchup into the pan. Afterwards put it back.
    - Ketchup in the pan, once per red flash while the white light was on, then back (to its place|in the drainer|it goes).
  Put the pudding in the pan, pour ketchup into the pan twice, then put the ketchup in the drainer.:
    - Pudding (in|into) the pan (first|), (then|) (2 pours of ketchup|ketchup 2 times|pour ketchup on it twice), (then|and) (ketchup|the bottle|put it) in the drainer.
    - (First|) put the pudding in the pan. (Then|Next) (pour ketchup|add ketchup) (on it|in|over it|) twice. (Finally|Then) put the (ketchup|bottle) in the drainer.
    - After putting the pudding in the pan, (give it 2 pours of ketchup|pour in ketchup 2 times) and (leave|put) the (ketchup|bottle) in the drainer.
    - The pudding goes in the pan, (followed by|then) 2 pours of ketchup, and the ketchup (goes|ends up) in the drainer (afterwards|at the end|).
    - (Once|When) the pudding is in the pan, pour (the|some|) ketchup (into it|over it|in there) twice, then put (it|the ketchup) (away|) in the drainer.
    - Pour ketchup into the pan twice, (but put the pudding in first|after you put the pudding in it), (then|and) put the ketchup in the drainer.
    - Start with the pudding in the pan, (do|make) 2 ketchup pours (into the pan|on top|), and finish with the (ketchup|bottle) in the drainer.
    - pudding (to|in) pan, ketchup (in pan|) 2 times, ketchup (to|in) drainer
  Put any butter, then any cheese, in the basket. Pour ketchup into the pan twice for butter and once for cheese, then put it back.:
    - If there is butter, put it in the basket, (then the same for cheese|and then the cheese if there is any). (Pour ketchup in the pan|Then ketchup in the pan), 2 pours for butter and 1 for cheese, and (put it back|return it).
    - Butter (first|) (then|and then) cheese (go|) in the basket, (if present|if they are there|whichever are there). Butter (means|is worth|counts for) 2 pours of ketchup in the pan, cheese (means|) 1. (Then|) put the ketchup back.
    - (Clear|Put) (whatever|any) butter and (then|) cheese (there is|you see|) into the basket, (butter first|in that order|). For butter pour ketchup into the pan twice, for cheese once, then (return the bottle|put it back).
    - Put the butter (if any|if there is some|), then the cheese (if any|if there is some|), in the basket. Then give the pan 2 pours of ketchup if there was butter (and|plus) 1 (more|) if there was cheese. Put the ketchup back.
    - Basket gets any butter (followed by|and after that) any cheese. Pour ketchup in the pan once for cheese and twice for butter, then (put it back|return it).
    - any butter then any cheese (in|to) basket, ketchup in pan 2 times for (the|) butter, 1 time for (the|) cheese, (put it|ketchup) back
  Pour from the bottle into the mug twice, then put the bottle back on the tray.:
    - (Pick up|Take) the bottle, pour (it|from it|) into the mug twice, and (put it back on|return it to) the tray.
    - Give the mug 2 pours (from the bottle|), then (return the bottle to the tray|put the bottle back).
    - 2 pours (from the bottle|) into the mug, (then|and) (the bottle goes|bottle) back (on|to) the tray.
    - Pour twice (from the bottle|) into the mug (and|then) (put the bottle back|return the bottle|put it back) (on the tray|on its tray|where it was|).
    - (Using|With) the bottle, pour into the mug 2 times. (When done|Afterwards), put it (back|down) on the tray.
    - (Tip|Pour) the bottle (into|over) the mug (exactly|just|) twice (before putting it back on|and then leave it on) the tray.
    - After pouring (from the bottle|) into the mug twice, put the bottle back on the tray.
    - Put the bottle back on the tray (after|once) you have poured (it|) into the mug twice.
    - (Do|Make) 2 pours into the mug with the bottle, then (it goes|put it) back on the tray.
    - (The mug gets|I want) 2 pours from the bottle (in the mug|). Then the bottle (goes|) back on the tray.
    - Pour (from the bottle|the bottle|) into the mug twice.
    - bottle (to|into) mug 2 times, (then|) (bottle|) back (on|to) tray
  From the top down, put the cookies in the first empty drawer and the butter in the second.:
    - (Starting at the top|Going from top to bottom|Working down from the top), the cookies go in the first empty drawer (you find|) and the butter in the (second|next) (empty one|one|).
    - (Go down|Check) the drawers (from the top|top to bottom). (The|) first empty one gets the cookies, (and the|the|) (second|next) (empty one|) gets the butter.
    - Put the cookies in the (first empty drawer from the top|top empty drawer) and the butter in the (next empty one|second empty one) (below it|down|).
    - Cookies in the first empty drawer, butter in the second (empty drawer|one|), (counting|going|starting) from the top.
    - Find the first (two empty drawers|empty drawer) from the top (down|), put the cookies in (the first|it), (then|and) the butter in the (second|next empty one).
    - Open the drawers top to bottom and put the cookies in the first one (that is empty|with nothing in it), then the butter in the (second|next) (that is empty|one with nothing in it|).
    - top down, first empty drawer cookies, second empty drawer butter
  Put the cookies, then the pudding, in the drawer whose lamp was lit, and close it after each.:
    - (One|A) drawer (lit up|had its lamp on). Put the cookies in (it|) and close it, then (the pudding|do the same with the pudding|put the pudding in) (and close it again|).
    - Cookies first, pudding (second|next|after), (both|) into the (lit drawer|drawer that lit up), closing it (each time|after each one|in between and at the end).
    - In the drawer (whose lamp was on|that had the light on|marked by the lamp), put the cookies (and then|followed by) the pudding. Close (it|the drawer) after (each item|each one|both).
    - Open the drawer (that was lit|with the lit lamp), put in the cookies, close it, (open it again|reopen it), put in the pudding, (and close it|close it again).
    - (See|Remember) which drawer (lights up|has its lamp on) and put the cookies (then|and after them) the pudding (in it|there), closing the drawer (every time|after each).
    - Put the cookies in the drawer whose lamp was on and close it. Then put the pudding in (the same drawer|there too) and close it (again|).
    - The cookies and the pudding go in the drawer (that lit up|the lamp showed), (in that order|cookies first), (and the drawer gets closed|with the drawer closed) after each.
    - Put the pudding after the cookies in the lit drawer, closing it each time.
    - cookies then pudding (in|to) lit drawer, close (it|) (after each|both times)
  Look into each drawer from top to bottom, then move the cookies to the one with the butter.:
    - Check (all the|all three|the) drawers, (top to bottom|from the top down|starting at the top), and (then|) put the cookies (in the drawer that has the butter|with the butter|where the butter is).
    - (Open|Check) the top, middle and bottom drawers (in turn|one by one). (Then|) take the cookies (out|out of theirs|) and put them in the butter's drawer.
    - (Starting from|Beginning with) the top, (look in|open) (each drawer|them all), then the cookies (go|should join the butter) in (the same drawer as the butter|whichever one holds the butter).
    - Find the cookies and the butter by checking (each drawer|the drawers) from the top down, then (move|bring) the cookies (over|) to the (butter|drawer containing the butter).
    - Move the cookies into the drawer (with|that holds) the butter, (after checking|once you have opened|but first check) (all of them|each drawer) top to bottom.
    - (Go|Work your way) down the drawers (looking in each|), then (move|put) the cookies (next to|together with) the butter.
    - top to bottom, check (every drawer|drawers), cookies (go|) to (the|) butter drawer
  Look into each drawer from top to bottom, then put the cookies with the tin and the pudding with the jar.:
    - Check (all the|all three|the) drawers, (top to bottom|from the top down|starting at the top). (The|) cookies go (where the tin is|in the tin's drawer), (and the|) pudding (where the jar is|in the jar's drawer).
    - (Open|Check) the top, middle and bottom drawers (in turn|one by one), then put the cookies in the (one|drawer) (with|that has) the tin and the pudding in the (one|drawer) (with|that has) the jar.
    - (Starting from|Beginning with) the top, (look in|open) (each drawer|them all). The drawer with the tin gets the cookies, (and|then) the one with the jar gets the pudding.
    - Find the tin and the jar by checking (each drawer|the drawers) from the top down, then put the cookies (next to|by) the tin and the pudding (next to|by) the jar.
    - After (checking|opening) (every drawer|the drawers) from top to bottom, (pair|put) the cookies (together|) with the tin and (then|) the pudding with the jar.
    - (Go|Work your way) down the drawers (looking in each|). Cookies (join|belong with) the tin, pudding (joins|belongs with) the jar.
    - top to bottom, check (every drawer|drawers), cookies with tin, pudding with jar
  Put the butter in the pan. Pour milk into the pan twice if it came from the left tray, and three times if from the right, then put the milk back.:
    - Butter (goes|) in the pan. If it (was on|came from|started on) the left tray, pour milk (in|into the pan|) twice; if (the|it was on the|from the) right (tray|one|), three times. (Then|) (put the milk back|return the milk).
    - (First|) put the butter in the pan, then (add|pour in) milk, 2 pours (for|if it was from) the left tray (and|or|) 3 (pours|) (for|if it was from) the right, and put the milk back.
    - (Note|Remember) which tray the butter is on and put it in the pan. Left (tray|) means 2 pours of milk, right (tray|) means 3. Return the milk (afterwards|).
    - After putting the butter in the pan, pour milk (over it|in) 2 times if (you took it|the butter came) from the left tray, (otherwise|or) 3 times (if from the right|), then put (it|the milk) back.
    - Put the butter in the pan and pour milk in, three times if it came from the right tray and twice if (it came|) from the left. Then put the milk back.
    - Butter into the pan, then milk depending on (its tray|where it came from), twice for left, three times for right, (then|) milk back.
    - butter (to|in) pan, left tray 2 milk pours, right tray 3 (milk pours|), (put|) milk back
  Pour milk twice into the mug whose colour was lit and once into the other, then put it back.:
    - The mug (whose colour lit up|that matches the lamp|of the lit colour) gets 2 pours of milk, (and|) the other (mug|one|) (gets|) 1. (Then|) (put the milk back|return the milk).
    - 2 pours of milk (in|for) the mug (with the colour that was lit|matching the light), 1 (pour|) (in|for) the other (one|mug|), (then|and) (put it back|milk back).
    - (See|Remember) which colour (lights up|was lit) and pour milk into that mug twice, then (into|) the other (mug|one) once, and (return|put back) the milk.
    - Pour milk into the mug (that matches the lit colour|whose colour you saw lit|the same colour as the lamp) 2 times and (into|) the other (mug|one|) 1 time, then (put it back|return it).
    - Give the (lit colour's|indicated) mug 2 pours of milk and the other (mug|one) (just|) 1, then put the milk back.
    - (Pick up|Take) the milk, pour twice in the mug (of the colour shown|whose colour was on), once in the other, and put it back.
    - milk 2 times (in|into) lit colour mug, 1 time (in|into) other (mug|), (put|) back
  Search the drawers from the top down for the item whose colour was lit, and put it on the tray.:
    - (Find|Look for) the item (that matches the lit colour|of the colour that lit up|whose colour was shown) in the drawers, (starting at the top|top to bottom|top first), and put it on the tray.
    - (Starting at the top|From top to bottom), (open|check) the drawers until you find the item (with the lit colour|matching the lamp's colour|whose colour was on), then put it on the tray.
    - A colour (lit up|was shown). (Go down|Check) the drawers (from the top|top to bottom) for the (matching item|item of that colour) and (take it out onto|put it on) the tray.
    - (Remember|Note) (the lamp's colour|which colour is lit), search the drawers top down, and put the (item in that colour|matching item) on the tray.
    - Put the item (whose colour was lit|that is the same colour as the lamp) on the tray. (It is in a drawer|Search the drawers for it), (start at the top|from the top down).
    - (Work your way|Go) down the drawers (looking for|to find) (whatever|the item that) matches the (light|lit colour); it goes on the tray.
    - drawers top to bottom, find lit colour item, (put it|) (on|to) tray
  Swap the pudding and the butter, setting the pudding on the tray meanwhile.:
    - (Swap|Swap the places of) the (pudding and the butter|butter and the pudding|pudding with the butter), using the tray (to hold|as a temporary spot for|to park) the pudding.
    - Put the pudding on the tray (for now|for a moment|first), move the butter (to its place|to where the pudding was), then put the pudding where the butter was.
    - The (pudding and the butter|butter and the pudding) (should|need to|) (swap|swap places). The pudding (waits|can sit|goes) on the tray (meanwhile|while you do it).
    - (Make|Have) the pudding and the butter swap places, (with the pudding|keeping the pudding|leaving the pudding) on the tray (meanwhile|in between).
    - Use the tray (for|to hold) the pudding while you swap (it with|it and) the butter.
    - Put the pudding (aside|) on the tray (so that you can|while you|and) swap it with the butter.
    - Swap the (pudding and the butter|butter and the pudding) (around|over|).
    - swap pudding and butter, pudding (via|on) tray (meanwhile|first|)
  Move all three items to the other cabinet, always the nearest first.:
    - (Move|Take) (everything|all the items|the three items|all 3) (over|across|) to the other cabinet, (nearest first|starting with the nearest|from nearest to farthest|the nearest one each time).
    - (Starting with|Always taking) the nearest (one|item|), move (all three|all of the|the 3) items (onto|to) the other cabinet.
    - (All three items|The 3 items|Everything) (go|should go|need to go) (to|on) the other cabinet. (Always|Each time) (take|pick) the nearest (one|) (first|next|).
    - One (at a time|by one), move the three items from (one|this|their) cabinet to the other, (nearest to farthest|the nearest one first|the farthest last).
    - Clear the cabinet (by moving|and put) (its|all) three items (to|on) the other one, nearest first.
    - (all|) 3 items (to|) other cabinet, nearest first
  Look into the microwave and close it. If it held butter, take the cookies, and otherwise the pudding; then open it and put that in.:
    - (Open|Check) the microwave, (look inside|have a look|), and close it (again|). If (there was|you saw|it had) butter (in it|inside|), (pick up|take) the cookies, (if not|otherwise) (take|) the pudding. (Then|) (reopen it|open it again) and put (that item|it|them) in.
    - (See|Check) (if|whether) there is butter in the microwave, then close it. Butter means cookies, no butter means pudding. (Pick that up|Take it), open the microwave and put it in.
    - Check the microwave (for butter|) and close the door. (With|If there is) butter, the cookies go in; (without|if there is none|if it is empty), the pudding (goes in|).
    - Look in the microwave, close it, then put in the cookies if (it had butter in it|butter was inside) (or|and) the pudding (if it did not|if not|otherwise).
    - After (checking|a look in) the microwave, close it and take the pudding (unless it held|if there was no) butter, (in which case take|otherwise) the cookies. Open it and put (your pick|what you took|that) inside.
    - check microwave, close, butter inside then cookies, (else|otherwise) pudding, open (again|), put (it|) in
  Put the item from the tray in the microwave, and the one that was in there on the tray.:
    - Swap (the item|what is) on the tray (with|for|and) (the one|what is|the item) in the microwave.
    - (Whatever is|The item) on the tray goes in the microwave, and (whatever was|the item that was|the one already) (in the microwave|inside) goes on the tray.
    - (Take|Move) the tray's item (and put it|) into the microwave, then (take out|move) (the one that was already there|what was inside|the other one) (and put it|) on the tray.
    - Swap the (two|) items, the one (on|from) the tray into the microwave (first|), the one (in|from) the microwave (out|) onto the tray.
    - (Load|Put) (what is on the tray|the tray item) in the microwave and put (the microwave's old item|what it held before|its original contents) on the tray.
    - The item on the tray and the one in the microwave (should|) swap places(, tray item first|).
    - tray item (to|in) microwave, microwave item (to|on) tray
  Pour ketchup onto the cookies twice and put it back, then put the cookies in the microwave.:
    - Give the cookies 2 pours of ketchup, (put the ketchup back|return the bottle), (and|then) (put them in the microwave|microwave them).
    - 2 pours of ketchup on the cookies, (ketchup|bottle|put it) back, (then|and) (the cookies go|cookies) in the microwave.
    - (First|) pour ketchup over the cookies 2 times. (Return it|Put the ketchup back where it was). (Finally|Then) put the cookies in the microwave.
    - After pouring ketchup on the cookies twice and (putting it back|returning the bottle), put (them|the cookies) in the microwave.
    - The cookies get ketchup twice, (the ketchup goes back|put the bottle back on the tray), and then (they|the cookies) go in the microwave.
    - Before (you put the cookies|the cookies go) in the microwave, pour ketchup on them twice and put it back.
    - (Pick up|Take) the ketchup, pour (it|some) twice on the cookies, put it back, and (load|put) the cookies into the microwave.
    - ketchup on cookies 2 times, (put it|ketchup) back, cookies (to|in) microwave
  Put the cheese, then the popcorn, in the microwave and close it. Then put the one whose colour was lit on the tray.:
    - Cheese first, popcorn (second|next), (both|) into the microwave, close (it|the door). Then take out (the one|whichever) (that matches the lit colour|matches the lamp) and put it on the tray.
    - (Load|Fill) the microwave with the cheese (and then|followed by) the popcorn and close it. Afterwards the item (whose colour lit up|of the colour that was shown) goes on the tray.
    - (Remember|Note) (the lit colour|which colour lights up). Put the cheese and then the popcorn in the microwave, close it, then (move|get) the (matching item|item of that colour) (out|) to the tray.
    - Put the cheese in the microwave, then the popcorn, and close the door. (Open it again and|Then) put (whichever had its colour lit|the one the lamp showed) on the tray.
    - After putting the cheese and (then|) the popcorn in the microwave (in that order|) and closing it, put the item (with the lit colour|whose colour was on) on the tray.
    - Microwave the cheese (then|and after it) the popcorn, door closed, then the lit colour one (goes|comes out) on the tray.
    - cheese then popcorn (in|to) microwave, close, lit colour item (to|on) tray
  Put the cookies, then the popcorn, in the microwave and close it. Then put the popcorn, then the cookies, back on their own trays.:
    - Cookies first, popcorn (second|next), (both|) into the microwave, close (it|the door). Then return (each|them) to (its own tray|the trays they came from), popcorn first (and cookies last|then cookies|).
    - (Load|Fill) the microwave with the cookies (and then|followed by) the popcorn and close it. Afterwards take out the popcorn (and then|followed by) the cookies and put each (back where it came from|on its original tray).
    - Put the cookies in the microwave, then the popcorn, and close the door. (Open it again and|Then) return the popcorn to its tray, (then|and) the cookies to theirs.
    - After putting the cookies and (then|) the popcorn in the microwave and closing it, put them back on their (own|original) trays (in reverse order|, popcorn before cookies).
    - Microwave the cookies (then|and after them) the popcorn, door closed, then the popcorn and (then|) the cookies go back (on the trays they started on|to their trays).
    - cookies then popcorn (in|to) microwave, close, popcorn then cookies back (to|on) (own|their|original) trays
  Move both items to the other plate, the nearer one first.:
    - (Move|Take|Put) (the two items|both items|both|everything) (over|across|) (to|on) the other plate, (nearest first|starting with the nearer one|the one nearest to you first|the farther one last).
    - (Starting with|First take) the nearer (one|item), (and|) move (both|the two) (items|) (onto|to) the other plate.
    - (Both items|The two items) (go|should go|need to go) (to|on) the other plate. (Do|Take|Start with) the nearer (one|) (first|).
    - (First|) move the nearer item to the other plate, then the (farther|other|remaining) one.
    - Move the (two|) items from (one|this|their) plate to the other, (nearer before farther|the nearer one first|near one then far one).
    - Clear the plate (by moving|and put) both items (to|on) the (other|empty) one, nearest first.
    - (both|2) items (to|) other plate, (nearer|nearest) first
  Move both items to the other plate and then back again, always the nearer one first.:
    - (Move|Take|Put) (the two items|both items|both|everything) (over|across|) (to|on) the other plate, then (move them back|return them|bring them back), (nearest first each time|always starting with the nearer one|the nearer one first both ways).
    - (Always starting with|Each time taking) the nearer (one|item), move (both|the two) (items|) to the other plate and (back|then back to the first plate).
    - (Both items|The two items) (go|should go) to the other plate and then (come back|return to where they started). (Always|Each time) (take|do) the nearer (one|) first.
    - Move the items to the other plate, nearer one first, (then|and afterwards) (back to the original plate|move them back|put them back), (again|also) nearer one first.
    - (Do|Make) a round trip with both items, to the other plate and back, nearest first (each way|in both directions|).
    - (both|2) items (to|) other plate (and|then) back, (nearer|nearest) first (always|both times|)
  Pour twice into the cup that the person points at, then put the bottle back on the tray.:
    - (The person|Someone|I) (will point|points) at a cup. Pour into (it|that one|that cup) twice, (and|then) (put the bottle back on|return the bottle to) the tray.
    - (Watch|See) which cup (the person points at|I point to|is pointed at), (give it 2 pours|pour in it 2 times), and put the bottle back (on the tray|).
    - 2 pours (from the bottle|) into the cup (the person points to|that gets pointed at|they point at), then (bottle|the bottle goes) back on the tray.
    - Whichever cup (the person points at|I point at|is indicated) gets 2 pours. (Then|Afterwards) return the bottle (to the tray|).
    - (Pick up|Take) the bottle, pour (into|in) the (cup the person points at|pointed at cup|cup they choose) twice, and put it back on the tray.
    - After pouring twice into the cup (the person|I) pointed (at|out), put the bottle (back|) on the tray.
    - Pour twice into the cup (that the person points at|I point at).
    - pour 2 times (in|into) (the pointed cup|cup person points at), bottle back (on|to) tray
  Brush each plate once, from left to right as they stand at first, then put the brush back on the tray.:
    - (Going|Working) left to right (in their starting order|by where they start|as they are at the start|), brush (every|each) plate once, (and|then) (return the brush to|put the brush back on) the tray.
    - Give (each plate|all three plates|every plate) (one|a single) brush, (in their original left to right order|left to right as they first stood), then the brush goes back on the tray.
    - (Pick up|Take) the brush and brush (the|all the) plates (once each|one time each), (starting with the one that began on the left and ending on the right|left to right by their first positions). Put it back on the tray (afterwards|).
    - (Remember|Note) (how the plates are arranged|the order of the plates) at the start, and brush each (one|) once from left to right, (even if they get swapped|). Then put the brush back.
    - (Each|Every) plate gets brushed once, left to right (according to the initial layout|as they were at first). (Return the brush|Brush back on the tray) when done.
    - Brush the plates (once each|) from (the|) left to (the|) right (and|then) put the brush back.
    - brush (each plate|plates) 1 time, left to right (original order|starting positions|), brush back (on|to) tray
  Move the watermelon and the carrot to the other plate, the nearer one first.:
    - (Move|Take|Put) (the carrot and the watermelon|both the watermelon and the carrot|the watermelon and carrot) (over|across|) (to|on) the other plate, (nearest first|starting with the nearer one|whichever is nearer first|the farther one last).
    - (Starting with|First take) (the nearer one|whichever is nearest), (and|) move the (watermelon and the carrot|carrot and the watermelon) to the other plate.
    - The (watermelon and the carrot|carrot and the watermelon) (go|should go|both need to go) (to|on) the other plate. (Do|Take|Start with) the nearer (one|of the two|) (first|).
    - Of the watermelon and the carrot, move the nearer to the other plate first, then the (farther|other) one.
    - Move the (watermelon and the carrot|carrot and the watermelon) (from one plate to the other|to the other plate).
    - (watermelon and carrot|carrot and watermelon) (to|) other plate, (nearer|nearest) first
  Watch the shuffle, then lift the cup that hides the ball.:
    - (Follow|Watch) the (cups|ball) (while they are shuffled|as the person shuffles|during the shuffle), (and|then) lift the (one|cup) (with the ball under it|that has the ball|the ball is under).
    - (After|When) the (shuffle|shuffle is over|cups stop moving), lift the cup (hiding|that covers|with) the ball.
    - (Shell game|We play the shell game|The cups get shuffled). (Watch|Keep track of the ball) and (then|) (lift|show me) the (right cup|cup it is under|cup where the ball is).
    - (Find|Show me) the ball. Watch the cups (being shuffled|get swapped|move) and lift the (one it is hidden under|correct one).
    - (Which cup is the ball under|Where is the ball)? Watch (the shuffle|me shuffle) and lift (it|that cup).
    - (Watch|See) where the ball (goes|ends up) (in the shuffle|), then lift (that cup|its cup|the cup over it).
    - Lift the cup (with the ball|that the ball is under|that covers the ball) (after watching the shuffle|once the shuffling is done|).
    - watch (shuffle|cups), lift (cup with ball|ball cup)
  Watch the person make breakfast, then make it in the same way.:
    - (Watch|See) how (the person makes|I make|they make) breakfast, (and|then) (copy it|do the same|make the same one|repeat it yourself).
    - (The person|Someone|I) (will make|makes) breakfast. (Watch|Pay attention), (then|and) (copy them|make it exactly like that|do what they did|repeat the steps).
    - Make breakfast (the same way as|just like|exactly as) (the person does|I do|you are shown), (after watching|once you have watched|).
    - (First|) watch the breakfast (being made|demonstration), then (copy it|make an identical one|make yours the same way|follow the same recipe) (step by step|).
    - After (watching|you see) (the person|me) make breakfast, (copy what they did|make the same breakfast|do it the same way|it is your turn to do the same).
    - (Copy|Learn and copy) (the person's breakfast|how the person makes breakfast|the breakfast that I make).
    - watch (person make|) breakfast, (copy it|make same|repeat)

  # The sentences of `marathon`.
  That is the last job.:
    - (This is|That is|It is) (the|your) (last|final) (one|job|task|order).
    - (Last|Final) (one|job|task).
    - (Nothing more|No more jobs|Nothing else) after (this|that).
  Watch the person.:
    - (Just|) watch (what the person does|the person for now|me|what I do).
    - (Keep still|Wait) and watch (the person|me).
  Everything belongs where they leave it.:
    - (Wherever|Where) (they|I) (leave|put) (things|an item) is (where they belong|its place|home).
    - Each item belongs (where they put it|in the place where it is left).
  Put the butter in the top drawer.:
    - (The|) butter (goes|should go|belongs) in the top drawer.
    - (Pick up|Take) the butter and put it (away|) in the top (drawer|one).
    - Open the top drawer(, put| and put) the butter in (it|) (and close it|).
    - (In|Into) the top drawer, put the butter.
    - butter (to|in) top drawer
  Put the butter on the left tray.:
    - (The|) butter (goes|should go) (on|to) the left tray.
    - (Pick up|Take|Get) the butter and put it on the (left tray|tray on the left).
    - Move the butter (over|) to the (left tray|tray on the left|left hand tray).
    - butter (to|on) left tray
  Put the butter back on the tray that you took it from.:
    - Return the butter to (its original tray|the tray it came from|where you got it).
    - The butter goes back (on the tray where it was|to the tray it started on|where it came from).
    - (Get|Take out) the butter and put it back on (its tray|the same tray as before).
    - butter back (to|on) (original|its) tray
  The red mug is to get 117 pours in all.:
    - (In all|Overall), the red mug (needs|gets|should get) 117 pours.
    - The red mug (needs|gets|must have) (a total of 117 pours|117 pours in total).
    - The (total|target) for the red mug is 117 (pours|).
  Pour milk twice into the red mug, then put it back.:
    - (Give the red mug|The red mug gets) 2 pours of milk (now|), (and|then) (put the milk back|return it).
    - Pour (milk|the milk) into the red mug 2 times (and put it back|then return the milk|).
    - 2 pours of milk (in|for) the red mug, (then|) (milk back|put it back).
    - (Pick up|Take) the milk, pour twice in the red mug, and put it back.
  Pour milk into the red mug until it has had its 117 pours, then put it back.:
    - (Keep pouring|Pour) milk into the red mug until (it reaches|the total is|it has got) 117 (pours|), (and|then) (put the milk back|return it).
    - (Finish|Complete|Make up) the red mug's 117 pours of milk, then put it back.
    - (Top up|Bring) the red mug (to|up to) (its total of|) 117 pours (of milk|) and (put the milk back|return the milk).
    - Give the red mug the (rest|remainder) of its 117 pours (of milk|), then put it back.
  Anna wants the sauce.:
    - Anna (would like|asks for|orders|will have) (the|some) sauce.
    - (The|) sauce (is|) for Anna.
  Anna wants the same as Ben.:
    - Anna (would like|asks for|will have) (what Ben had|whatever Ben ordered|the same thing as Ben).
    - For Anna, the same as Ben.
  Anna wants the same again.:
    - Anna (would like|asks for|will have) (the same as before|the same as last time|the usual|another of the same).
    - (Same again|The same as before) for Anna.
  Move it across.:
    - (Move|Put|Bring) (it|that) (over|to the other side|on the other cabinet).
    - Serve it.
  Move it back.:
    - (Put|Bring|Take) (it|that|the last item) back (again|where it was|).
    - (Return it|Undo that).
  Put the sauce, the cookies and the juice, in that order, where they belong.:
    - (Return|Put back) the sauce, then the cookies, then the juice, (to where they belong|to their places|each in its proper place).
    - Sauce first, (then|) cookies (second|next|), (then|) juice (last|), each (goes|) (where it belongs|back home).
    - In the order sauce, cookies, juice, put (everything|each item) (back|) where it belongs.
