"""Studio pictures of people who strike the poses of a 3D dataset."""

from course_lib.datasets.cache import PoseDataset
from course_lib.datasets.captured import clip_names
from course_lib.datasets.catalog import STUDIO_SPLITS, load, load_studio
from course_lib.errors import choose
from course_lib.files import data_home
from course_lib.studio import Shoot


def load_renders(name: str, split: str, limit: int | None = None) -> PoseDataset:
    """Pictures with exact 2D and 3D joints, posed by the "mocap" subjects or by the "studio"."""
    seed, count = choose("split", split, STUDIO_SPLITS)
    if not choose("motion to render", name, {"studio": False, "mocap": True}):
        return load(name, split, limit)
    shoot = Shoot(mocap=tuple(clip_names(data_home(), split)))
    return load_studio(limit or count, seed, shoot, f"renders of mocap {split}")
