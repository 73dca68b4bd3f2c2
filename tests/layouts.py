"""Write tiny datasets in the official layouts. Every picture has a white dot on each joint."""

import json

import numpy as np
from PIL import Image
from scipy.io import savemat


def pose(joints):
    """Pixels [K, 2], counted from 0, with the first joint on the very first pixel."""
    return np.array([(5.0 * k, (13 * k) % 50) for k in range(joints)])


def picture(path, xy, size=(100, 60)):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[xy[:, 1].astype(int), xy[:, 0].astype(int)] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "png")  # lossless, whatever its name


def lsp(folder, count=2):
    """Joint 3 is hidden."""
    table = np.c_[pose(14) + 1, np.arange(14) == 3]
    for i in range(count):
        picture(folder / f"images/im{i + 1:04}.jpg", pose(14))
    savemat(folder / "joints.mat", {"joints": np.stack([table.T] * count, -1)})


def lspet(folder):
    """Joint 3 is flagged and holds junk, and the second person has no labels at all."""
    table = np.c_[pose(14) + 1, np.arange(14) != 3]
    table[3, :2] = -4, 9
    picture(folder / "images/im00001.jpg", pose(14))
    savemat(folder / "joints.mat", {"joints": np.stack([table, 0 * table], -1)})


def parse(folder):
    picture(folder / "PARSE/im0001.jpg", pose(14))
    savemat(folder / "PARSE/labels.mat", {"ptsAll": (pose(14) + 1)[..., None]})


def structs(*rows):
    array = np.empty((1, len(rows)), [(key, object) for key in rows[0]])
    for i, row in enumerate(rows):
        array[0, i] = tuple(row.values())
    return array


def mpii(folder):
    """Points come out of order; 3 and 4 are hidden, one flag is empty, and 5 is missing."""
    empty = np.zeros((0, 0))
    flags = {3: 0, 4: "0", 6: "1", 9: empty}
    points = [
        {"id": k, "x": x + 1, "y": y + 1, "is_visible": flags.get(k, 1)}
        for k, (x, y) in reversed(list(enumerate(pose(16))))
        if k != 5
    ]
    person = {"x1": 1, "y1": 1, "x2": 31, "y2": 41, "scale": 0.4, "objpos": {"x": 41, "y": 21}}
    person["annopoints"] = {"point": structs(*points)}
    unlabelled = person | {"annopoints": empty, "scale": empty, "objpos": empty}
    one_point = person | {"annopoints": {"point": structs(points[0])}}
    rects = [structs(person, unlabelled), structs(one_point), empty, structs({"scale": 1.0})]
    pictures = [{"image": {"name": f"{i}.jpg"}, "annorect": rect} for i, rect in enumerate(rects)]
    for i in range(2):
        picture(folder / f"images/{i}.jpg", pose(16))
    release = {"annolist": structs(*pictures), "img_train": [1, 1, 1, 0]}
    savemat(folder / "mpii_human_pose_v1_u12_1.mat", {"RELEASE": release})
    (folder / "valid_images.txt").write_text("1.jpg\n")


def flic(folder, columns=(0, 1, 2, 3, 4, 5, 6, 9, 12, 13)):
    """The nose is missing."""
    coords = np.full((2, 29), np.nan)
    coords[:, columns] = pose(10).T + 1
    example = {"coords": coords, "filepath": "a.jpg", "torsobox": [21, 11, 41, 41]}
    picture(folder / "images/a.jpg", pose(10))
    rows = (example | {"istrain": train, "istest": 1 - train} for train in (1, 0, 0))
    savemat(folder / "examples.mat", {"examples": structs(*rows)})


def coco(folder, zoom=1):
    """Joint 3 is hidden and 5 unlabelled. There is also a crowd, and a person without keypoints."""
    table = np.c_[zoom * pose(17), [{3: 1, 5: 0}.get(k, 2) for k in range(17)]]
    person = {"image_id": 7, "keypoints": table.ravel().tolist(), "area": 2000 * zoom**2}
    person |= {"bbox": [0, 0, 81 * zoom, 50 * zoom], "iscrowd": 0}
    people = [person, person | {"iscrowd": 1}, person | {"keypoints": [0] * 51}]
    picture(folder / "train2017/a.jpg", zoom * pose(17), (100 * zoom, 60 * zoom))
    (folder / "annotations").mkdir()
    content = {"images": [{"id": 7, "file_name": "a.jpg"}], "annotations": people}
    (folder / "annotations/person_keypoints_train2017.json").write_text(json.dumps(content))


BUFFY_POSE = np.array(
    [
        (20, 50),
        (25, 35),
        (35, 20),
        (55, 20),
        (65, 35),
        (75, 25),
        (45, 55),
        (45, 20),
        (45, 17),
        (45, 2),
    ]
)


def buffy(folder):
    """Some sticks are drawn backwards."""
    sticks = BUFFY_POSE[[(7, 6), (2, 1), (4, 3), (1, 0), (5, 4), (9, 8)],] + 1
    text = "63\n" + "".join(" {} {} {} {} \n".format(*stick.ravel()) for stick in sticks)
    (folder / "data").mkdir(parents=True)
    for episode in (3, 4):
        picture(folder / f"images/buffy_s5e{episode}_original/000063.jpg", BUFFY_POSE)
        (folder / f"data/buffy_s5e{episode}_sticks.txt").write_text(text)


def penn_action(folder, clips=((1, 1), (2, -1), (10, 1)), frames=4):
    """Clips, by number and `train` flag, of a red dot on joint 1. Each lacks its last box."""
    (folder / "labels").mkdir(parents=True)
    for number, train in clips:
        x, y = np.linspace(21, 57, 13) + 2 * np.arange(frames)[:, None], np.zeros((frames, 13))
        y += np.linspace(11, 47, 13)
        flags = np.ones((frames, 13))
        flags[:, 12], x[:, 12] = 0, 1
        boxes = np.stack([x[:, 0], y[:, 0], x[:, 11], y[:, 11] + 7], 1)[:-1]
        labels = {"x": x, "y": y, "visibility": flags, "bbox": boxes, "train": train}
        savemat(folder / "labels" / f"{number:04}.mat", labels)
        (pictures := folder / "frames" / f"{number:04}").mkdir(parents=True)
        for t in range(frames):
            picture, (u, v) = Image.new("RGB", (90, 60)), (int(x[t, 1]) - 1, int(y[t, 1]) - 1)
            picture.paste("red", (u - 1, v - 1, u + 2, v + 2))
            picture.save(pictures / f"{t + 1:06}.jpg", quality=100, subsampling=0)
