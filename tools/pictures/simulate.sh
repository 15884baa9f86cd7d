# The pictures of docs/simulate.md.
images=docs/images
"$GAMBOL" render data/dash.bvh --preset cape --poses 6 --view 115,10 --size 900x240 -o "$images/simulate-cape.png"
"$GAMBOL" render data/run.bvh --preset sparks --from 30f --to 50f --poses 4 --view side --size 900x240 \
  -o "$images/simulate-sparks.png"
"$GAMBOL" render data/wave.bvh --scene data/scenes/fireworks.toml --poses 4 --view front --size 900x300 \
  -o "$images/simulate-fireworks.png"
