"""The one sample type that every dataset, real or rendered, gives."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from course_lib import geometry
from course_lib.skeletons import Skeleton, convert

#: The fields of a sample that have one row for each joint.
JOINT_FIELDS = ("xy", "labelled", "visible", "xyz")


@dataclass(frozen=True, eq=False)
class Sample:
    """One person in one picture. All 2D quantities are in the pixels of `image`.

    A joint is in one of three states: visible, labelled but hidden, or not labelled. The
    coordinates of an unlabelled joint mean nothing. Fields that a dataset lacks are None.
    """

    name: str
    skeleton: Skeleton = field(repr=False)
    image: Tensor = field(repr=False)  # [3, H, W] uint8 RGB
    xy: Tensor = field(repr=False)  # [K, 2]
    labelled: Tensor = field(repr=False)  # [K] bool
    visible: Tensor = field(repr=False)  # [K] bool
    box: Tensor = field(repr=False)  # [4] the region that the dataset's protocol shows a model
    #: [3, 3] from `image` to the file it came from, where `image` is only a part of that file
    to_source: Tensor = field(repr=False, default_factory=lambda: torch.eye(3))
    head_box: Tensor | None = field(repr=False, default=None)  # [4] for PCKh
    area: Tensor | None = field(repr=False, default=None)  # [] pixels², for OKS
    xyz: Tensor | None = field(repr=False, default=None)  # [K, 3] mm, camera frame
    intrinsics: Tensor | None = field(repr=False, default=None)  # [3, 3] projects xyz to xy
    person_box: Tensor | None = field(repr=False, default=None)  # [4] round the subject
    frame: Tensor | None = field(repr=False, default=None)  # [] its place in a clip, from 0

    def tensors(self) -> dict[str, Tensor]:
        """Every tensor that this sample has, by field name."""
        return {key: value for key, value in vars(self).items() if isinstance(value, Tensor)}

    def with_skeleton(self, skeleton: Skeleton) -> "Sample":
        """The same person with another skeleton's joints; those we lack are unlabelled."""
        converted = {
            key: convert(value, self.skeleton, skeleton, dim=0)
            for key, value in self.tensors().items()
            if key in JOINT_FIELDS
        }
        return replace(self, skeleton=skeleton, **converted)  # type: ignore[arg-type]

    def with_image(self, image: Tensor, matrix: Tensor) -> "Sample":
        """The same person in a shifted and zoomed image, where `matrix` maps old pixels to new."""
        area, intrinsics = self.area, self.intrinsics

        def moved(box: Tensor | None) -> Tensor | None:
            return None if box is None else geometry.transform_box(box, matrix)

        return replace(
            self,
            image=image,
            xy=geometry.transform(self.xy, matrix),
            box=geometry.transform_box(self.box, matrix),
            to_source=self.to_source @ geometry.invert(matrix),
            head_box=moved(self.head_box),
            person_box=moved(self.person_box),
            area=None if area is None else area * matrix[0, 0] * matrix[1, 1],
            intrinsics=None if intrinsics is None else matrix @ intrinsics,
        )
