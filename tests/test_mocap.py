import pytest

from course_lib import mocap
from course_lib.errors import CourseError
from tests.helpers import close

ASF = """# recorded für Bonn
:units
  length 25.4
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  orientation 0 0 0
:bonedata
  begin
    name shin
    direction 0 -1 0
    length 300
    axis 0 90 0 XYZ
    dof rx
    limits (-10.0 170.0)
  end
  begin
    name thigh
    direction 0 -1 0
    length 400
    axis 0 0 0 XYZ
    dof rx rz
    limits (-160.0 20.0)
           (-70.0 70.0)
  end
:hierarchy
  begin
    root thigh
    thigh shin
  end
"""
AMC = """:DEGREES
1
root 0 1000 0 0 0 0
thigh 0 0
shin 90
2
root 0 1000 0 0 0 0
thigh 90 90
shin 0
5
root 10 1000 0 0 90 0
thigh 0 90
shin 0
"""


def read(tmp_path, asf=ASF, amc=AMC, encoding="latin-1", **options):
    (tmp_path / "a.asf").write_bytes(asf.encode(encoding))
    (tmp_path / "a.amc").write_bytes(amc.encode(encoding))
    rig = mocap.read_asf(tmp_path / "a.asf")
    motion = mocap.read_amc(tmp_path / "a.amc", rig, **options)
    return mocap.forward_kinematics(motion.root, motion.rotations, rig.offsets, rig.parents)[0]


def test_forward_kinematics_by_hand(tmp_path):
    ends = read(tmp_path)
    close(ends[0], [[0, 1000, 0], [0, 600, 0], [-300, 600, 0]])  # the shin's x axis is world -z
    close(ends[1], [[0, 1000, 0], [0, 1000, -400], [0, 1000, -700]])  # x first, and then z
    close(ends[2], [[10, 1000, 0], [10, 1000, -400], [10, 1000, -700]])  # the root turns it all


def test_thinning_goes_by_frame_number(tmp_path):
    close(read(tmp_path, every=4), read(tmp_path)[[0, 2]])


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    asf, amc = (text.replace("\n", " \r\n\r\n").replace("  ", "\t") for text in (ASF, AMC))
    close(read(tmp_path, asf, amc, "utf-8-sig"), read(tmp_path))


@pytest.mark.parametrize(
    ("asf", "amc", "message"),
    [
        (ASF, AMC.removesuffix("shin 0\n"), "shin needs 1 numbers in each of 3 frames"),
        (ASF, AMC + "tail 3\n", "bones that the rig does not have"),
        (ASF.replace("deg", "rad"), AMC, "degrees"),
        ("hello", AMC, "a.asf"),
    ],
)
def test_damage_is_reported(tmp_path, asf, amc, message):
    with pytest.raises(CourseError, match=message):
        read(tmp_path, asf, amc)
