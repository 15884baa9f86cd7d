# The pictures of docs/render.md.
"$GAMBOL" render data/run.bvh --from 22f --to 43f --size 240x200 -o docs/images/render-run.gif
"$GAMBOL" render data/turn-left.bvh --from 45f --to 108f --poses 8 --size 900x240 -o docs/images/render-strip.png
