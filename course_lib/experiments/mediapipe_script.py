"""Time MediaPipe on a folder of pictures, and write its joints beside them.

`rival` runs this with another Python, because MediaPipe 0.10.14 needs older packages than the
course does. So it must not import the course. Usage: PYTHON mediapipe_script.py pose|hands FOLDER
"""

import json
import sys
import time
from pathlib import Path
from typing import Any


def main(kind: str, folder: Path) -> None:
    import mediapipe
    import numpy as np
    from PIL import Image

    solutions: Any = mediapipe.solutions
    solver = solutions.pose.Pose if kind == "pose" else solutions.hands.Hands
    model, answers = solver(static_image_mode=True, model_complexity=1), []
    for path in sorted(folder.glob("*.png")):
        pixels, start = np.array(Image.open(path)), time.perf_counter()
        result = model.process(pixels)
        seconds, (height, width) = time.perf_counter() - start, pixels.shape[:2]
        best = result.pose_landmarks if kind == "pose" else (result.multi_hand_landmarks or [0])[0]
        marks = best.landmark if best else []  # whose depth has the same unit as their x
        joints = [[p.x * width - 0.5, p.y * height - 0.5, p.z * width] for p in marks]
        answers.append({"joints": joints, "seconds": seconds})
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
