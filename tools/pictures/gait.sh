# The pictures of docs/gait.md.
"$GAMBOL" render data/walk.bvh --to 28f --poses 8 --view side --size 900x220 -o docs/images/gait-walk.png
"$GAMBOL" render data/run.bvh --to 21f --poses 8 --view side --size 900x220 -o docs/images/gait-run.png
