# A walk, and the same walk on a character with legs half as long.
cp data/walk.bvh docs/examples/dwarf.bvh "$SCRATCH"
images=$PWD/docs/images
cd "$SCRATCH"
"$GAMBOL" retarget walk.bvh --to dwarf.bvh -o dwarf-walk.bvh
"$GAMBOL" render walk.bvh dwarf-walk.bvh --from 30f --to 58f --poses 8 --view 60,10 --size 760x220 -o "$images/retarget.png"
