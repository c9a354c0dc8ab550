"""Text of a glyph, from its PostScript name."""

# fontTools ships no type information.
# pyright: reportMissingTypeStubs=false

import re
import unicodedata
from functools import cache
from typing import cast

from fontTools import agl

from .glyph_encodings import NEGATION_SLASH

_TEX_NAMES = """
epsilon1=ϵ pi1=ϖ rho1=ϱ arrowlefttophalf=↼ arrowleftbothalf=↽ arrowrighttophalf=⇀ arrowrightbothalf=⇁
arrowhookleft=↪ arrowhookright=↩ triangleright=▷ triangleleft=◁ star=⋆ flat=♭ natural=♮ sharp=♯ slurbelow=⌣
slurabove=⌢ lscript=ℓ dotlessj=ȷ tie=⁀ diamondmath=⋄ circleminus=⊖ circledivide=⊘ circledot=⊙ circlecopyrt=◯
equivasymptotic=≍ precedesequal=⪯ followsequal=⪰ lessmuch=≪ greatermuch=≫ follows=≻ arrownortheast=↗
arrowsoutheast=↘ similarequal=≃ arrownorthwest=↖ arrowsouthwest=↙ prime=′ owner=∋ triangle=△ triangleinv=▽
mapsto=↦ Rfractur=ℜ Ifractur=ℑ latticetop=⊤ unionmulti=⊎ turnstileleft=⊢ turnstileright=⊣ floorleft=⌊
floorright=⌋ ceilingleft=⌈ ceilingright=⌉ angbracketleft=⟨ angbracketright=⟩ bardbl=‖ arrowbothv=↕
arrowdblbothv=⇕ wreathproduct=≀ coproduct=⨿ unionsq=⊔ intersectionsq=⊓ subsetsqequal=⊑ supersetsqequal=⊒
vextendsingle=| vextenddouble=‖ parenlefttp=⎛ parenrighttp=⎞ bracketlefttp=⎡ bracketrighttp=⎤
bracketleftbt=⎣ bracketrightbt=⎦ bracketleftex=⎢ bracketrightex=⎥ bracelefttp=⎧ bracerighttp=⎫ braceleftbt=⎩
bracerightbt=⎭ braceleftmid=⎨ bracerightmid=⎬ braceex=⎪ arrowvertex=⏐ parenleftbt=⎝ parenrightbt=⎠
parenleftex=⎜ parenrightex=⎟ contintegral=∮ hat=ˆ radicalbt=⎷ radicalvertex=⏐ radicaltp=⌜ arrowvertexdbl=‖
arrowtp=↑ arrowbt=↓ bracehtipdownleft=╭ bracehtipdownright=╮ bracehtipupleft=╰ bracehtipupright=╯
arrowdbltp=⇑ arrowdblbt=⇓ squaredot=⊡ squareplus=⊞ squaremultiply=⊠ square=□ squaresolid=■
squaresmallsolid=▪ diamondsolid=⧫ clockwise=↻ anticlockwise=↺ harpoonleftright=⇌ harpoonrightleft=⇋
squareminus=⊟ forces=⊩ forcesbar=⊪ satisfies=⊨ dblarrowheadright=↠ dblarrowheadleft=↞ dblarrowup=⇈
dblarrowdwn=⇊ harpoonupright=↾ harpoondownright=⇂ harpoonupleft=↿ harpoondownleft=⇃ arrowtailright=↣
arrowtailleft=↢ arrowparrleftright=⇆ arrowparrrightleft=⇄ shiftleft=↰ shiftright=↱ squiggleright=⇝
squiggleleftright=↭ curlyleft=↫ curlyright=↬ circleequal=≗ followsorequal=≿ greaterorsimilar=≳
greaterorapproxeql=⪆ multimap=⊸ equalsdots=≑ defines=≜ precedesorequal=≾ lessorsimilar=≲ lessorapproxeql=⪅
equalorless=⪕ equalorgreater=⪖ equalorprecedes=⋞ equalorfollows=⋟ precedesorcurly=≼ lessdblequal=≦
lessorequalslant=⩽ primereverse=‵ axisshort=╴ equaldotrightleft=≓ equaldotleftright=≒ followsorcurly=≽
greaterdblequal=≧ greaterorequalslant=⩾ squareimage=⊏ squareoriginal=⊐ trianglerightequal=⊵
triangleleftequal=⊴ between=≬ triangledownsld=▼ trianglerightsld=▶ triangleleftsld=◀ arrowaxisright=⇢
arrowaxisleft=⇠ trianglesolid=▲ ringinequal=≖ lessequalgreater=⋚ greaterlessequal=⋛ lessdbleqlgreater=⪋
greaterdbleqlless=⪌ Yen=¥ arrowtripleright=⇛ arrowtripleleft=⇚ check=✓ orunderscore=⊻ nand=⊼
perpcorrespond=⩞ measuredangle=∡ sphericalangle=∢ smile=⌣ frown=⌢ subsetdbl=⋐ supersetdbl=⋑ uniondbl=⋓
intersectiondbl=⋒ uprise=⋏ downfall=⋎ multiopenleft=⋋ multiopenright=⋌ subsetdblequal=⫅ supersetdblequal=⫆
difference=≏ geomequivalent=≎ rightanglenw=⌜ rightanglene=⌝ circleR=® circleS=Ⓢ fork=⋔ dotplus=∔
revsimilar=∽ revasymptequal=⋍ rightanglesw=⌞ rightanglese=⌟ maltesecross=✠ complement=∁ intercal=⊺
circlering=⊚ circleasterisk=⊛ lessornotequal=≨ greaterornotequal=≩ notlessequal=≰ notgreaterequal=≱
notfollows=⊁ lessornotdbleql=≨ greaterornotdbleql=≩ notlessorslnteql=≰ notgreaterorslnteql=≱ lessnotequal=⪇
greaternotequal=⪈ notprecedesoreql=⋠ notfollowsoreql=⋡ precedeornoteqvlnt=⋨ followornoteqvlnt=⋩
lessornotsimilar=⋦ greaterornotsimilar=⋧ notlessdblequal=≰ notgreaterdblequal=≱ precedenotslnteql=⪵
follownotslnteql=⪶ precedenotdbleqv=⪹ follownotdbleqv=⪺ lessnotdblequal=⪉ greaternotdblequal=⪊ notsimilar=≁
notapproxequal=≇ upslope=╱ downslope=╲ notsubsetoreql=⊊ notsupersetoreql=⊋ notsubsetordbleql=⊈
notsupersetordbleql=⊉ subsetornotdbleql=⫋ supersetornotdbleql=⫌ subsetornoteql=⫋ supersetornoteql=⫌
subsetnoteql=⊊ supersetnoteql=⊋ notsubseteql=⊈ notsuperseteql=⊉ notbar=∤ notshortbar=∤ notshortparallel=∦
notturnstile=⊬ notforces=⊮ notsatisfies=⊭ notforcesextra=⊯ nottriangeqlright=⋭ nottriangeqlleft=⋬
nottriangleleft=⋪ nottriangleright=⋫ notarrowleft=↚ notarrowright=↛ notdblarrowleft=⇍ notdblarrowright=⇏
notdblarrowboth=⇎ notarrowboth=↮ dividemultiply=⋇ notexistential=∄
Finv=Ⅎ Gmir=⅁ Omegainv=℧ equalorsimilar=≂ beth=ℶ daleth=ℸ lessdot=⋖ greaterdot=⋗
multicloseleft=⋉ multicloseright=⋊ barshort=∣ parallelshort=∥ integerdivide=∖ approxorequal=≊ archleftdown=↶
archrightdown=↷ Digamma=ϝ planckover2pi=ℏ planckover2pi1=ℏ epsiloninv=϶
dblarrowleft=⇇ dblarrowright=⇉ visiblespace=␣ visualspace=␣ Germandbls=ẞ Ng=Ŋ ng=ŋ sfthyphen=- hyphenchar=-
rangedash=– punctdash=— twelveudash=– threequartersemdash=— perthousandzero=₀ arrowvertex=⏐ arrowhorizex=⎯
integralex=⎮ radicalex=‾ notequal=≠ nequal=≠ lessequalslant=⩽ greaterequalslant=⩾ simequal=≃ barex=|
SM570000=• SM590000=▶ leqslant=⩽ geqslant=⩾ radicallow=√ csquotedblright=“
bigcircle=◯ diameter=⌀ leadsto=⇝ dotacc=˙ ddotacc=¨
"""
# Linotype's catalogue numbers, which name the glyphs of Mathematical Pi and Universal Greek with Math Pi.
_LINOTYPE_NAMES = """
H11001=+ H11002=− H11003=× H11004=÷ H11005== H11006=± H11007=∓ H11008=∝ H11009=∞ H11011=∼ H11013=≡ H11015=≈
H11021=< H11022=> H11032=′ H11033=″ H11034=° H11036=⊥ H11061=≅ H11080=· H11128=∂ H11229=≃ H11270=≪ H11271=≫
H11349=≤ H11350=≥ H11351=≲ H11407=≳ H11545=+ H11546=− H11547=× H11549== H11550=± H11554=· H11569=* H18528=·
H20841=| H20848=∫ H20849=( H20850=) H20851=[ H20852=] H20853={ H20854=} H20855=⟨ H20856=⟩ H20858=∑ H20862=/
H20881=√ H33355=⩽ H33356=⩾ H33528=∈ HS11005=≠ H9278=ϕ H9280=ϵ
"""
_TEXT_BY_NAME = (
    {f"H{9001 + index}": letter for index, letter in enumerate("ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ")}
    | {f"H{9251 + index}": letter for index, letter in enumerate("αβγδεζηθικλμνξοπρσςτυφχψω")}
    | dict[str, str](re.findall(r"(\w+)=(\S)", _TEX_NAMES + _LINOTYPE_NAMES))
    | {"negationslash": NEGATION_SLASH, "vector": "\u20d7", "cwm": "\u200c", "compwordmark": "\u200c"}
)
_VARIANT_SUFFIX = re.compile(
    r"([bB]igg?|text|display|wide(r|st)?|small|oldstyle|superior|inferior|serif|sans|fitted)?\d?$"
)
_ARABIC_POSITIONS = ("isolated", "initial", "medial", "final")
_ADOBE_GLYPH_LIST = cast(dict[str, list[int]], agl.LEGACY_AGL2UV)  # pyright: ignore[reportUnknownMemberType]


def is_valid_text(text: str) -> bool:
    """Return whether `text` has no control, private-use, unassigned or replacement character."""
    return bool(text) and not any(
        character == "\ufffd" or unicodedata.category(character) in ("Cc", "Co", "Cn", "Cs")
        for character in text
    )


def get_standard_text(name: str) -> str:
    """Return the text that any PDF reader gives the glyph `name`, or an empty string."""
    return "".join(map(chr, _ADOBE_GLYPH_LIST.get(name, ())))


def decode_glyph_name(name: str) -> str:
    """Return the text of the glyph `name`, or an empty string."""
    name = name.partition(".")[0]
    # A single letter with a number (a1, g3) is an index and not a variant.
    for candidate in (name, stem if len(stem := _VARIANT_SUFFIX.sub("", name)) > 2 or name.isalpha() else ""):
        text = _TEXT_BY_NAME.get(candidate) or agl.toUnicode(candidate)  # pyright: ignore[reportUnknownMemberType]
        if is_valid_text(text):
            return text.lower() if candidate != name and name.endswith("small") else text
    return _get_arabic_forms().get(name, "") if name.endswith(_ARABIC_POSITIONS) else ""


def decode_dingbat_name(name: str) -> str:
    return agl.toUnicode(name, isZapfDingbats=True)  # pyright: ignore[reportUnknownMemberType]


def decode_adobe_private_use(text: str) -> str:
    """Decode the private-use codes that Adobe gave to small capitals, old-style digits and bracket pieces."""
    return decode_glyph_name(_get_private_use_names().get(text, ""))


@cache
def _get_arabic_forms() -> dict[str, str]:
    """Index Arabic presentation forms by their Unicode names, as in `alefwithhamzaabovefinal`."""
    forms = map(chr, (*range(0xFB50, 0xFC00), *range(0xFE70, 0xFEFD)))
    return {
        re.sub(r"ARABIC (LETTER|LIGATURE)|FORM| ", "", unicodedata.name(form, "")).lower(): form
        for form in forms
    }


@cache
def _get_private_use_names() -> dict[str, str]:
    return {chr(codes[0]): name for name, codes in _ADOBE_GLYPH_LIST.items() if 0xF600 <= codes[0] <= 0xF8FF}
