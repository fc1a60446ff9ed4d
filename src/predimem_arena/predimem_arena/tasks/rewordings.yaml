# The test set of `eval --reword`. It is model-written, by a writer who had not seen training's paraphrases, and whose
# wordings their writer did not see. Never train on it, tune on it, or mend the paraphrases by it.
version: 1
rewordings:
  Put the cookies, then the sauce, in the basket whose lamp was lit.:
  - cookies first and sauce second go into whichever basket had its lamp on
  - Find the basket where the light was on and drop in the cookies, followed by the sauce.
  - Please place the cookies and then the sauce into the basket that lit up
  Put the butter in the basket that flashed first, then the popcorn in the one that flashed second.:
  - Butter goes in the first basket to flash, popcorn in the second one to flash.
  - put butter into the basket that blinked 1st and then popcorn into the basket that blinked 2nd
  - 'Watch the baskets flash: the first gets the butter, after that the second gets the popcorn.'
  Put the two items whose colours flashed in the basket, in that order.:
  - Two colours will flash. Put the matching items in the basket in the same order.
  - place the 2 things whose colors blinked into the basket, same order as the flashes
  - In the order that their colours flashed, load those two items into the baskte.
  Look into each drawer from top to bottom, then put the butter in the one that holds something.:
  - Check every drawer, top to bottom, and leave the butter in the one that's not empty.
  - open the drawers one by one from the top, then place the butter in the occupied one
  - Butter goes into the drawer that already has something in it - look through all of them first, starting at the top.
  Look into each drawer from top to bottom, then put the butter in the one that is empty.:
  - Check all the drawers from the top down and store the butter in the empty one.
  - look in each drawer top to bottom then put butter in the drawer with nothing in it
  - Could you go through the drawers, top first, and then place the butter in whichever is empty?
  Pour ketchup onto the cookies once for each lamp that was lit, then put it in the drainer.:
  - For every lamp that was on, pour ketchup on the cookies one time. Then the ketchup goes in the drainer.
  - count the lit lamps and pour ketchup over the cookies that many times, then put it in the drainer
  - One pour of ketchup onto the cookies per lit lamp, afterwards place the bottle in the drainer.
  Pour ketchup into the pan once for each red flash while the white lamp was lit, then put it back.:
  - Count the red flashes while the white lamp is on, pour ketchup in the pan that many times, and return it.
  - one pour of ketchup into the pan for every red blink during the white light, then put it back
  - For each time the red lamp flashed while the white one was lit, pour ketchup into the pan. Put it back afterwards.
  Put the pudding in the pan, pour ketchup into the pan twice, then put the ketchup in the drainer.:
  - Pudding into the pan, then 2 pours of ketchup, then ketchup into the drainer.
  - place the pudding in the pan, pour ketchup in it two times and leave the ketchup in the drainer
  - First put the pudding in the pan. Next pour ketchup into the pan twice. Finally put the ketchup in the draner.
  Put the pudding in the pan, pour ketchup into the pan three times, then put the ketchup in the drainer.:
  - Put pudding in pan, pour ketchup in 3 times, put ketchup in drainer
  - After placing the pudding in the pan, add three pours of ketchup and set the ketchup in the drainer.
  - PUT THE PUDDING IN THE PAN, POUR KETCHUP THREE TIMES, THEN KETCHUP IN THE DRAINER
  Put the pudding in the pan, pour ketchup into the pan four times, then put the ketchup in the drainer.:
  - pudding in the pan, ketchup into the pan 4x, then the ketchup goes to the drainer
  - Please move the pudding to the pan, pour ketchup over it four times, and stand the ketchup in the drainer.
  - Place the pudding into the pan and pour the ketchup into the pan 4 times. When done put the ketchup in the drainer.
  ? Put any butter, then any cheese, in the basket. Pour ketchup into the pan twice for butter and once for cheese, then put it back.
  : - If there is butter put it in the basket, then the same for cheese. Pour ketchup in the pan two times for butter and one time for cheese, and put it back.
    - any butter and then any cheese go in the basket; then 2 pours of ketchup into the pan for butter, 1 for cheese, and return the ketchup
    - Clear any butter, followed by any cheese, into the basket. Then pour ketchup into the pan, twice for the butter and once for the cheese. Put the ketchup back.
  Pour from the bottle into the mug once, then put the bottle back on the tray.:
  - Pour the bottle into the mug one time and return it to the tray.
  - give the mug a single pour from the bottle, then set the bottle back on the tray
  - Pour into the mug once, then put the botle back
  Pour from the bottle into the mug twice, then put the bottle back on the tray.:
  - Pour from the bottle into the mug two times, then put the bottle back on the tray.
  - 2 pours from the bottle into the mug please, then bottle back on its tray
  - Take the bottle, pour into the mug twice, and return it to the tray.
  Pour from the bottle into the mug three times, then put the bottle back on the tray.:
  - pour the bottle in the mug 3 times and put it back on the tray
  - I need three pours from the bottle in the mug. Afterwards the bottle goes back on the tray.
  - Pick up the bottle, pour into the mug three times, set it down on the tray again.
  From the top down, put the cookies in the first empty drawer and the butter in the second.:
  - Going from the top down, the first empty drawer gets the cookies and the second empty one gets the butter.
  - starting at the top, put cookies in the 1st empty drawer and butter in the 2nd
  - 'Work downwards through the drawers: place the cookies in the first one that is empty, and the butter in the next empty one.'
  Put the cookies, then the pudding, in the drawer whose lamp was lit, and close it after each.:
  - Place the cookies and then the pudding in the drawer that lit up, closing it after each item.
  - cookies first, pudding second, into the drawer whose light was on. shut it each time
  - The drawer whose lamp was on gets the cookies, then the pudding; close the drawer after each one.
  Look into each drawer from top to bottom, then move the cookies to the one with the butter.:
  - Check the drawers top to bottom, then put the cookies in the drawer where the butter is.
  - look in every drawer from the top down and move the cookies in with the butter
  - After looking into all the drawers, top first, transfer the cookies to the one containing the butter.
  Look into each drawer from top to bottom, then put the cookies with the tin and the pudding with the jar.:
  - Open each drawer from the top down, then store the cookies where the tin is and the pudding where the jar is.
  - check all drawers top to bottom. cookies go with the tin, pudding goes with the jar
  - Look through the drawers from top to bottom, and place the cookies in the drawer with the tin and the puding in the one with the jar.
  ? Put the butter in the pan. Pour milk into the pan twice if it came from the left tray, and three times if from the right, then put the milk back.
  : - Butter in the pan. If it was on the left tray pour milk in 2 times, if on the right 3 times. Then return the milk.
    - 'Place the butter into the pan, then pour milk: twice if the butter came from the left tray, three times if it came from the right one. Put the milk back after.'
    - move the butter to the pan and add two pours of milk for the left tray or three pours for the right tray, then put the milk back
  Pour milk twice into the mug whose colour was lit and once into the other, then put it back.:
  - The mug whose color lit up gets two pours of milk, the other mug gets one. Then put the milk back.
  - pour milk 2x in the mug with the lit colour and 1x in the other one, then return it
  - Please pour the milk twice into the mug matching the lamp, once into the other mug, and set it back.
  Search the drawers from the top down for the item whose colour was lit, and put it on the tray.:
  - Find the item whose colour lit up by searching the drawers top to bottom, and place it on the tray.
  - go through the drawers from the top until you find the thing with the lit color, then put it on the tray
  - Starting with the top drawer, look for the item matching the lamp's colour and set it on the tray.
  Swap the pudding and the butter, setting the pudding on the tray meanwhile.:
  - Exchange the pudding and the butter, using the tray to park the pudding.
  - switch the pudding with the butter, put the pudding on the tray in between
  - Make the pudding and butter trade places; the pudding waits on the tray in the meantime.
  Move all three items to the other cabinet, always the nearest first.:
  - Take all 3 items over to the other cabinet, closest one first each time.
  - nearest first, transfer the three things to the opposite cabinet
  - Move everything to the other cabinet, always starting with the nearest of the three items.
  ? Look into the microwave and close it. If it held butter, take the cookies, and otherwise the pudding; then open it and put that in.
  : - Check the microwave and shut it. If there was butter inside take the cookies, if not take the pudding, then open it and put that in.
    - look in the microwave, close it, then pick the cookies if it had butter or else the pudding, reopen it and place that inside
    - Peek into the microwave and close the door. Butter in there means cookies, otherwise pudding. Open it again and put that item in.
  Put the item from the tray in the microwave, and the one that was in there on the tray.:
  - 'Swap the item on the tray with the one in the microwave: tray item in, the other one onto the tray.'
  - put whats on the tray into the microwave and put what was in the microwave on the tray
  - Place the tray's item in the microwave, then move the item that was already inside to the tray.
  Pour ketchup onto the cookies once and put it back, then put the cookies in the microwave.:
  - Pour ketchup on the cookies one time, return it, and put the cookies in the microwave.
  - one pour of ketchup over the cookies, put it back, then cookies into the microwave
  - Give the cookies a single pour of ketchup and set it back. After that, place the cookies in the microwave.
  Pour ketchup onto the cookies twice and put it back, then put the cookies in the microwave.:
  - Pour ketchup over the cookies 2 times, put the ketchup back, then microwave the cookies.
  - two pours of ketchup on the cookies, return the ketchup and move the cookies into the microwave
  - Please pour ketchup on the cookies twice, put it back, and then put the cookies in the microwve.
  Pour ketchup onto the cookies three times and put it back, then put the cookies in the microwave.:
  - pour ketchup on the cookies 3x, put it back, cookies in the microwave
  - Put three pours of ketchup onto the cookies and return the bottle, then place the cookies inside the microwave.
  - After pouring ketchup onto the cookies three times and putting it back, put the cookies in the microwave.
  Put the cheese, then the popcorn, in the microwave and close it. Then put the one whose colour was lit on the tray.:
  - Cheese and then popcorn go in the microwave. Shut it, then take the one whose color was lit out onto the tray.
  - place the cheese followed by the popcorn into the microwave, close the door, then put whichever matches the lit colour on the tray
  - Load the microwave with the cheese first and the popcorn second and close it. Afterwards move the item whose colour lit up to the tray.
  ? Put the cookies, then the popcorn, in the microwave and close it. Then put the popcorn, then the cookies, back on their own trays.
  : - Place the cookies and then the popcorn in the microwave and shut it. Afterwards return the popcorn and then the cookies to the trays they came from.
    - cookies then popcorn into the microwave, close it, then popcorn then cookies back to their own trays
    - Microwave the cookies and the popcorn, in that order, with the door closed. Then put each back on its own tray, popcorn first.
  Move both items to the other plate, the nearer one first.:
  - Transfer the two items to the other plate, starting with the closer one.
  - move both things onto the opposite plate, nearest first
  - Nearer item first, put both of them on the other plate please.
  Move both items to the other plate and then back again, always the nearer one first.:
  - Take both items to the other plate and then return them, closest first each time.
  - move the 2 items over to the other plate and back, always nearest one first
  - Always starting with the nearer item, shift both to the opposite plate, then bring them back again.
  Pour twice into the cup that the person points at, then put the bottle back on the tray.:
  - Pour two times into whichever cup the person points to, and return the bottle to the tray.
  - the person will point at a cup. pour in it twice then put the bottle back on the tray
  - Give the cup being pointed at 2 pours, then set the bottle back on the tray.
  Brush each plate once, from left to right as they stand at first, then put the brush back on the tray.:
  - Brush every plate one time, going left to right by their starting positions, then return the brush to the tray.
  - left to right as they are at the start, brush each plate once and put the brush back on the tray
  - Scrub the plates once each in their original order from left to right. Then the brush goes back on the tray.
  Brush each plate once, from right to left as they stand at first, then put the brush back on the tray.:
  - Brush all the plates once, right to left by where they started, and put the brush back on the tray.
  - going from right to left in their initial order, brush each plate 1 time, then return the brush
  - Please brush each plate once, starting on the right and ending on the left as they first stand, then place the brush on the tray.
  Move the watermelon and the carrot to the other plate, the nearer one first.:
  - Put the watermelon and the carrot on the other plate, closest one first.
  - transfer the carrot and watermelon to the opposite plate starting with whichever is nearer
  - Nearest first, move the watermellon and the carrot over to the other plate.
  Watch the shuffle, then lift the cup that hides the ball.:
  - Follow the shuffle and pick up the cup with the ball under it.
  - watch the cups get shuffled then lift the one hiding the ball
  - Keep an eye on the shuffle. When it's over, raise the cup that covers the ball.
  Watch the person make breakfast, then make it in the same way.:
  - Watch how the person makes breakfast and then do the same.
  - observe the person preparing breakfast, then copy them
  - See how breakfast is made by the person, then make it the same way yourself.
