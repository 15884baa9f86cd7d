# The pictures of docs/ik.md, docs/adjust.md and docs/keys.md.
"$GAMBOL" keys data/examples/reach.toml -o "$SCRATCH/reach.bvh"
"$GAMBOL" render "$SCRATCH/reach.bvh" --poses 6 --view side --size 900x260 -o docs/images/ik-reach.png

"$GAMBOL" adjust data/walk.bvh --move RightHand@45f=0,60,25 --radius 0.6s -o "$SCRATCH/adjusted.bvh"
cp data/walk.bvh "$SCRATCH"
# Rows are labelled with their paths as given.
(cd "$SCRATCH" && "$GAMBOL" render walk.bvh adjusted.bvh --from 27f --to 63f --poses 7 --view side --size 900x200 -o both.png)
mv "$SCRATCH/both.png" docs/images/adjust-reach.png

"$GAMBOL" adjust data/stand.bvh --edits data/examples/racket.toml -o "$SCRATCH/racket.bvh"
"$GAMBOL" render "$SCRATCH/racket.bvh" --from 36f --to 84f --poses 5 --view front --size 900x260 \
  -o docs/images/adjust-racket.png

"$GAMBOL" keys data/examples/pick-up.toml -o "$SCRATCH/pick-up.bvh"
"$GAMBOL" render "$SCRATCH/pick-up.bvh" --to 105f --poses 8 --size 900x240 -o docs/images/keys-pick-up.png
