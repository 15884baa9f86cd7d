# The pictures of docs/viewer.md. They require a Vulkan driver, and Pillow for palette quantization.
images=$PWD/docs/images
cp -r data "$SCRATCH"
cd "$SCRATCH"

"$GAMBOL" view data/dash.bvh data --at 3.1s --show trails,ghosts,footprints --joint RightLeg --screenshot viewer.png
cd data
"$GAMBOL" graph build ./*.bvh -o ../samples.gambol
cd ..
"$GAMBOL" view samples.gambol --crowd 60 --seed 3 --at 13s --size 1120x700 --screenshot viewer-graph.png

python3 - "$images" viewer.png viewer-graph.png <<'PYTHON'
import sys
from PIL import Image

for name in sys.argv[2:]:
    quantized = Image.open(name).quantize(256, Image.Quantize.MEDIANCUT, kmeans=1, dither=Image.Dither.NONE)
    quantized.save(f"{sys.argv[1]}/{name}", optimize=True)
PYTHON
