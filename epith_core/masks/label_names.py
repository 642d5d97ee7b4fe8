"""The ways in which people write a label."""

import re
import unicodedata
from functools import lru_cache

from epith_core.masks.labels import Label

_NUMBERED = {"1": Label.CIN1, "2": Label.CIN2, "3": Label.CIN3, "i": Label.CIN1, "ii": Label.CIN2, "iii": Label.CIN3}
_LESION = "(sil|squamousintraepitheliallesion)"
# Each is matched against a name in lower case, without its spaces and punctuation.
_NAMED = {
    Label.SQUAMOUS: "(stratified)?squamous|ectocervi(x|cal)|exocervi(x|cal)",
    Label.GLANDULAR: "(normal)?(glandular|columnar|glands?|endocervix|endocervical(glands?|glandular)?)",
    Label.METAPLASIA: "((im)?mature)?(squamous)?metaplas(ia|tic)",
    Label.NORMAL: "normal(squamous)?|nilm",
    Label.CIN1: f"(l|lg|lowgrade){_LESION}|milddysplasia",
    Label.CIN2: "moderatedysplasia",
    Label.CIN3: "severedysplasia|cis|(squamous(cell)?)?carcinomainsitu",
    Label.HSIL: f"(h|hg|highgrade){_LESION}",
    Label.AIS: "ais|adenocarcinomainsitu(ais)?|(hg|highgrade)cgin",
    Label.CARCINOMA: "(invasive)?(scc|(squamous(cell)?|adeno|adenosquamous)?carcinoma(scc)?)",
    Label.UNGRADABLE: "(un|not|non)grade?able",
}
_TWO_OR_THREE = re.compile(r"(hsil\W*)?cin\W*(2|ii)\s*([/\-–—]|or)\s*(cin\W*)?(3|iii)(\W*hsil)?\W*")
_CIN = re.compile(r"(?P<before>[lh]sil)?cin(grade)?(?P<number>[123]|i{1,3})(?P<after>[lh]sil)?")


@lru_cache(maxsize=4096)
def parse_label(text: str) -> Label | None:
    """The label that a text names. None if in doubt: a bare number, a range such as CIN 1-2, or LSIL with CIN 3."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("_", " ").strip()
    if _TWO_OR_THREE.fullmatch(plain):
        return Label.HSIL
    words = [word for word in re.findall(r"[^\s()\[\],./:;\-–—]+", plain) if word != "epithelium"]
    squeezed = "".join(words)
    match = _CIN.fullmatch(squeezed)
    # Squeezed together, CIN I-II would read as CIN III.
    if match is None or not any(match["number"] in word for word in words if word not in ("lsil", "hsil")):
        return next((label for label, pattern in _NAMED.items() if re.fullmatch(pattern, squeezed)), None)
    label = _NUMBERED[match["number"]]
    tiers = {match["before"], match["after"]} - {None}
    return label if tiers <= {"lsil" if label == Label.CIN1 else "hsil"} else None
