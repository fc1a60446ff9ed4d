# Model-written English with which any instruction is varied, and with which texts are made that mean something else.
version: 1

# Within a line, one may stand for another.
synonyms:
  - put, place, set, drop, move, stick, pop, lay, deposit, transfer, bring, leave, stow, store, stash, toss, load, chuck, position, deliver, tuck
  - move, transfer, shift, carry, bring, take, relocate, shuttle, get, send, ferry
  - pick up, take, grab, get, fetch, grasp, pick, lift, retrieve, collect
  - take out, remove, get out, pull out, retrieve, fetch, unload, extract
  - lift, raise, pick up, lift up, uncover, pick, reveal, choose
  - pour, tip, squirt, drizzle, dispense, add, squeeze, splash, tilt, serve, apply
  - pours, shots, squirts, splashes, servings, doses, portions, helpings, rounds, squeezes, dollops, hits, lots
  - pour of, shot of, squirt of, splash of, dose of, serving of, dash of
  - put it back, return it, replace it, set it back, put it away, place it back, put it down, set it back down, put it back in its place, put it back where it was
  - return, put back, replace, restore, bring back, put away
  - look into, look in, look inside, check, inspect, peek in, peek into, peek inside, open, examine, search, go through, look through, have a look in, check inside, scan
  - find, locate, look for, search for, hunt for, seek, spot, discover
  - watch, observe, look at, follow, keep an eye on, pay attention to, track, study, keep your eyes on, keep track of, see
  - remember, note, notice, recall, memorise, memorize, keep in mind, see
  - close, shut, close up, push shut
  - close it, shut it, shut the door, close the door
  - open it, reopen it, open it again, open it back up, open the door
  - swap, switch, exchange, trade, interchange, switch around, change
  - brush each, scrub each, clean each, wipe each, sweep each, brush off each
  - brush the, scrub the, clean the, wipe the, sweep the
  - brush every, scrub every, clean every, brush all, scrub all
  - make, prepare, cook, fix, assemble, put together, do
  - copy, repeat, imitate, replicate, reproduce, recreate, mimic, mirror, duplicate, redo
  - shuffle, mix, swap, switch, scramble, mix up, move around, rearrange
  - hides, covers, conceals, has, holds, contains, is hiding
  - holds, has, contains, has got, is holding
  - held, had, contained, has
  - points at, points to, indicates, points out, gestures at, shows you, picks, selects, chooses, gestures to, signals
  - wants, would like, asks for, orders, needs, requests, will have, fancies
  - gets, receives, takes, needs, should get
  - goes, belongs, should go, must go, needs to go, ends up, has to go
  - count, tally, keep count of
  - matches, corresponds to, goes with, fits, shares
  - matching, corresponding, associated
  - flash, blink, flicker, pulse
  - flashed, blinked, lit up, flickered, lit, came on
  - was lit, was on, lit up, came on, was glowing, was illuminated, turned on, was shining, glowed, was switched on, went on, lights up, is lit, was showing
  - were lit, were on, lit up, came on, were glowing, were illuminated
  - lit, illuminated, glowing, lighted, lit up, highlighted, signalled, signaled, shining
  - lamp, light, bulb, led, indicator, signal, indicator light
  - colour, color, hue, shade
  - item, object, thing, piece, food, product, article
  - something, an item, an object, stuff, anything, things, contents
  - empty, vacant, free, unoccupied, bare, unused, clear, available
  - occupied, full, filled, taken, in use, nonempty, used
  - person, human, man, woman, user, operator, guy, demonstrator, lady
  - cookies, biscuits, box of cookies, cookie box
  - sauce, tomato sauce, sauce can, sauce bottle
  - ketchup, catsup, ketchup bottle, tomato ketchup
  - milk, milk bottle, milk carton
  - pudding, dessert, chocolate pudding
  - watermelon, melon
  - tin, can, tin can
  - mug, cup, glass
  - basket, bin, hamper
  - pan, frying pan, skillet, frypan
  - plate, dish
  - drainer, drying rack, rack, dish rack, dish drainer, drain rack
  - cabinet, cupboard, stand, shelf
  - microwave, oven, microwave oven
  - breakfast, meal, the breakfast
  - top, upper, highest, topmost, uppermost
  - bottom, lower, lowest, bottommost
  - middle, centre, center
  - left, leftmost, left hand, lefthand
  - right, rightmost, right hand, righthand
  - down, downwards, downward
  - top to bottom, top down, the top down, the top to the bottom, highest to lowest, upper to lower, top downwards
  - nearer, nearest, closer, closest, near, front, frontmost
  - farther, farthest, further, furthest, far, rear
  - other, opposite, remaining
  - then, and then, after that, next, afterwards, and, afterward, and after that, finally, and finally, after which, following that, once done, when you are done, lastly, later, subsequently, when finished
  - first, first of all, to start, to begin with, initially
  - starting, beginning, start, begin
  - at first, at the start, at the beginning, initially, originally, to begin with, right now, at the outset
  - original, initial, starting, own, respective, previous
  - meanwhile, in the meantime, temporarily, for now, for the moment, in between, while you do
  - otherwise, else, if not, or else
  - if, when, in case
  - while, when, whilst, as, during the time
  - each, every, all the, each of the, every single
  - each time, every time, always, both times, at every step
  - for each, for every, per
  - both, the two, both of the, the pair of
  - order, sequence
  - in the same way, the same way, identically, exactly the same, just like they did, likewise, the way they did, in the same manner
  - in, into, inside, in to, to
  - on, onto, on top of, to, over, on to
  - with, next to, alongside, beside, together with, along with
  - under, underneath, beneath, below
  - that, which
  - whichever, whatever, the one that
  - came from, was on, started on, was from, was taken from, originated from, began on
  - 1 times, a single time, just 1 times, only 1 times, exactly 1 times
  - 1 pour, a single pour, a pour
  - in all, in total, altogether, overall, total
  - job, task, chore, request

# Within a line, another word gives another meaning.
kinds:
  - butter, cheese, cookies, sauce, popcorn, pudding, ketchup, milk, juice, bottle, tin, jar, egg, ham, bread, apple, carrot, watermelon, ball, banana, water, coffee, knife, sponge, block
  - basket, drawer, microwave, pan, tray, plate, cabinet, drainer, mug, cup, bowl, sink, fridge, floor, trash
  - red, yellow, white, green, blue, orange, black
  - left, right, middle
  - top, middle, bottom
  - nearer, farther
  - nearest, farthest
  - first, second, third, last
  - empty, occupied
  - open, close
  - lit, dark, unlit
  - same, different, opposite
  - breakfast, lunch, dinner, tea, sandwich
  - anna, ben, carla, david, emma

# These do not name a thing, though they stand in subtasks.
grammar: the, a, an, it, its, them, this, that, in, into, on, onto, to, from, of, for, at, by, with, and, or, then, up, down, out, off, over, back, away, time

openings:
  - please, (can|could|would|will) you (please|), (hey|hi|hello|ok|okay|right|alright) (robot|), robot, now, so, just, kindly, go ahead and
  - I (want|need|would like) you to, you (should|need to|have to|must|will), your (job|task) is to, (task|goal|instruction), let us, (make sure|remember|try|be sure|do not forget) to
  - do me a favour and, would you mind, here is what to do, the plan is, all you have to do is, time to, when you are ready
closings:
  - please, thanks, thank you, for me, ok, cheers, now, if you can, carefully, will you, when you are done, at the end, that is all, and you are done, got it, pls, afterwards

negations: do not, never, please do not, you must not, stop do not, no need to, I do not want you to, avoid, stop, under no circumstances
twists: in reverse order, backwards, the other way round, in the opposite order, the wrong way, upside down, except the last, but only half, or not
other_verbs: throw away, eat, wash, cut, shake, stir, burn, smash, paint, hide, spill, weigh, sell, ignore, break, push away, drink, stack, flip, hand me

unrelated:
  - (stop|halt|freeze|wait|pause|abort|cancel|hold still|stay where you are|do nothing|do not move|emergency stop) (now|right now|immediately|everything|)
  - (make|get|bring|fetch|cook|give|hand) me (a sandwich|a coffee|some tea|a drink|the remote|my phone|dinner|a beer|the salt)
  - (clean|wipe|tidy|clear|set|sweep) (up|) the (table|room|floor|kitchen|desk|counter|window)
  - (fold|wash|iron|hang up|dry|sort) the (laundry|towel|shirt|dishes|clothes|socks)
  - (open|close|lock|unlock) the (door|window|fridge|box|book|gripper)
  - (turn|switch) (on|off) the (light|lamp|stove|oven|tap|microwave)
  - (stack|sort|count|push|throw) the (blocks|cubes|cups|plates|toys|coins) (by colour|by size|)
  - (go|drive|come|walk) (home|here|to the kitchen|forward|back|away)
  - (wave|dance|sing|shake hands|say hello|tell me a joke|play some music|draw a picture|water the plants|feed the cat|take out the rubbish)
  - (what|where|who|how) (is|are) (the time|you|the weather|this|that|my keys)
  - (hello|good morning|yes|no|test|help|thanks|never mind|do something|do it|go on|start|again|whatever you like)
  - (cut|peel|slice|fry|boil|eat) the (apple|bread|carrot|egg|cheese|onion)
  - (raise|lower|move|rotate) your (left|right|) (arm|hand|gripper)
