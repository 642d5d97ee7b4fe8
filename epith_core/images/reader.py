"""Opens any picture or slide. The file's content decides how; a decoder is imported only when it is needed.

In each function, `name` is what messages call the file, where that is not its name on disk.
"""

from pathlib import Path

from epith_core.geometry import Box
from epith_core.images.flat import open_bmp, open_flat, open_png
from epith_core.images.levels import BLOCK, Level
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import Unusable, refusing
from epith_core.images.scenes import Scene
from epith_core.limits import MAX_FILE_BYTES
from epith_core.scale import is_slide

PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"})
SLIDE_SUFFIXES = frozenset(
    {".svs", ".ndpi", ".mrxs", ".scn", ".dcm", ".bif", ".czi", ".vms", ".vmu", ".svslide", ".avs", ".btf", ".qptiff"}
)
IMAGE_SUFFIXES = PICTURE_SUFFIXES | SLIDE_SUFFIXES
"""Lower case. They say which files in a folder are worth opening, not how to open them."""

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CZI_SIGNATURE = b"ZISRAWFILE"
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")


def open_image(path: Path, name: str | None = None, scene: int | None = None) -> Pyramid:
    """Open a picture or slide, by default its largest scene. Only its header is read until pixels are asked for."""
    name = name or path.name
    with refusing(name):
        signature = _signature(path)
        # The .mrxs file itself is a JPEG of the whole glass, label and all.
        if path.suffix.lower() != ".mrxs":
            if signature.startswith(b"\x89PNG"):
                return open_png(path, name)
            if signature.startswith(b"\xff\xd8\xff"):
                return open_flat(path, name, "jpegload")
            if signature.startswith(b"RIFF") and signature.endswith(b"WEBP"):
                return open_flat(path, name, "webpload")
            if signature.startswith(b"BM"):
                return open_bmp(path, name)
            if signature.endswith(_HEIF_BRANDS):
                from epith_core.images.heif import open_heif

                return open_heif(path, name)
        if _is_camera_czi(path, signature):
            from epith_core.images.czi import open_czi

            return open_czi(path, name, scene)
        return _open_tiff_or_scan(path, name, signature, scene)


def several_scenes(path: Path, name: str | None = None) -> list[Scene]:
    """The scenes of a file that has more than one. Most have not."""
    scenes = []
    with refusing(name or path.name):
        signature = _signature(path)
        if signature.startswith(TIFF_SIGNATURES):
            from epith_core.images.tiff import scenes_of_tiff

            scenes = scenes_of_tiff(path)
        elif _is_camera_czi(path, signature):
            from epith_core.images.czi import czi_scenes

            scenes = czi_scenes(path)
    return scenes if len(scenes) > 1 else []


def check_pixels(image: Pyramid) -> None:
    """Refuse an image that cannot be shown. All of a picture is decoded, and a few tiles of each level of a slide."""
    with refusing(image.name):
        if is_slide(image.size):
            for level in image.stored_levels:
                _sample(level)
        else:
            for tile in image.size.box.tiles(BLOCK.width * 2):
                image.stored_levels[0].inside(tile)


def companion_files(path: Path) -> list[Path]:
    """The other files of a slide that is stored in several (MRXS, DICOM, VMS). They must keep their names."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return []
    from epith_core.images.scanner import companions_of

    with refusing(path.name):
        return companions_of(path)


def _signature(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise Unusable("is not a file.")
    if size == 0:
        raise Unusable("is empty. Copy or export it again.")
    if size > MAX_FILE_BYTES:
        raise Unusable(f"is over the limit of {MAX_FILE_BYTES // 1024**3} GB. Export it with compression.")
    with path.open("rb") as file:
        return file.read(12)


def _is_camera_czi(path: Path, signature: bytes) -> bool:
    """A slide scanner's CZI is left to OpenSlide, which reads its pyramid."""
    if not signature.startswith(_CZI_SIGNATURE):
        return False
    from epith_core.images.scanner import is_readable

    return not is_readable(path)


def _open_tiff_or_scan(path: Path, name: str, signature: bytes, scene: int | None) -> Pyramid:
    is_tiff = signature.startswith(TIFF_SIGNATURES)
    if is_tiff:
        from epith_core.images.tiff import open_tiff

        if image := open_tiff(path, name, scene):
            return image
    from epith_core.images.scanner import open_scan, vendor_of

    if is_tiff or vendor_of(path):
        return open_scan(path, name)
    if path.suffix.lower() == ".mrxs":
        raise Unusable("needs the folder of the same name beside it. Add the two together, or register them in place.")
    if signature.startswith(b"%PDF"):
        raise Unusable("is a PDF, not an image. Export the picture as PNG, JPEG or TIFF.")
    raise Unusable("is not a picture or slide that Epith can read. Export it as PNG, JPEG or TIFF.")


def _sample(level: Level) -> None:
    width, height = level.size
    for left, top in ((0, 0), (width // 2, height // 2), (width - 1, height - 1)):
        level.inside(Box(left, top, left + 1, top + 1))
