# The pictures of docs/blend.md, docs/join.md and docs/loop.md. They are rendered in the scratch directory, so that
# the captions contain bare file names.
images=$PWD/docs/images
cp data/*.bvh "$SCRATCH"
cd "$SCRATCH"

"$GAMBOL" blend turn-left.bvh turn-right.bvh -o straight.bvh
"$GAMBOL" render turn-left.bvh turn-right.bvh straight.bvh --from 40f --to 104f --poses 7 --view front \
  --size 700x150 -o "$images/blend-turns.png"
"$GAMBOL" blend walk.bvh run.bvh --weights 20%=1,0 --weights 80%=0,1 -o speed-up.bvh --picture "$images/blend-warp.png"
"$GAMBOL" blend walk.bvh wave.bvh --layer wave@0.5s -o greet.bvh
"$GAMBOL" render greet.bvh --from 30f --to 135f --poses 8 --size 900x220 -o "$images/blend-layer.png"

"$GAMBOL" join start.bvh turn-left.bvh stop.bvh -o errand.bvh
"$GAMBOL" render errand.bvh --poses 9 --size 900x220 -o "$images/join.png"

"$GAMBOL" loop run.bvh --in-place -o run-cycle.bvh
"$GAMBOL" render run-cycle.bvh --poses 8 --view side --size 900x220 -o "$images/loop.png"
