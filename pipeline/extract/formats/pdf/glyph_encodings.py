"""Code-to-text tables of fonts that use no standard PDF encoding."""

UNKNOWN = "\ufffd"
NEGATION_SLASH = "\u0338"

type Encoding = dict[int, str]


def _build_encoding(rows: dict[int, str]) -> Encoding:
    """Expand `rows`, which maps a first code to the characters of consecutive codes."""
    return {first + index: text for first, row in rows.items() for index, text in enumerate(row)}


def _decode_range(first: int, last: int, codec: str) -> Encoding:
    texts = {code: bytes([code]).decode(codec, "ignore") for code in range(first, last + 1)}
    return {code: text for code, text in texts.items() if text}


ASCII = _decode_range(32, 126, "ascii")
WIN_ANSI = _decode_range(32, 255, "cp1252") | dict.fromkeys(b"\x7f\x81\x8d\x8f\x90\x9d", "•")
MAC_ROMAN = ASCII | _decode_range(128, 255, "mac_roman")

# TeX text fonts. The grave accent is U+02CB, which cannot be mistaken for a backtick.
OT1 = ASCII | _build_encoding(
    {0: "ΓΔΘΛΞΠΣΥΦΨΩﬀﬁﬂﬃﬄıȷˋ´ˇ˘¯˚¸ßæœøÆŒØ", 34: "”", 39: "’", 60: "¡=¿", 92: "“]ˆ˙‘", 123: "–—˝˜¨"}
)
OT1_TYPEWRITER = OT1 | ASCII | _build_encoding({11: "↑↓'¡¿", 32: "␣"})
T1 = ASCII | _build_encoding(
    {
        0: "ˋ´ˆ˜¨˝˚ˇ˘¯˙¸˛‚‹›“”„«»–—\u200c₀ıȷﬀﬁﬂﬃﬄ␣",
        39: "’",
        96: "‘",
        127: "-ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£",
        192: "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖŒØÙÚÛÜÝÞẞàáâãäåæçèéêëìíîïðñòóôõöœøùúûüýþß",
    }
)
T2A = (
    {code: text for code, text in T1.items() if code < 128}
    | _decode_range(192, 255, "cp1251")
    | _build_encoding({156: "Ё№¤§", 188: "ё„«»"})
)
TS1 = _decode_range(162, 190, "latin-1") | _build_encoding(
    {
        21: "–—",
        24: "←→",
        36: "$",
        39: "'",
        42: "∗",
        44: ",",
        46: ".⁄0123456789",
        60: "⟨−⟩",
        77: "℧",
        79: "◯",
        87: "Ω",
        94: "↑↓`",
        126: "~",
        132: "†‡‖‰•℃$¢ƒ₡₩₦₲₱₤℞‽⸘₫™‱¶฿№⁒℮◦℠",
        171: "🄯",
        173: "℗",
        184: "※",
        187: "√",
        191: "€",
        214: "×",
        246: "÷",
    }
)

# TeX math fonts: italic, symbols, extension, and the two AMS symbol fonts.
OML = ASCII | _build_encoding(
    {
        0: "ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁↪↩▷◁",
        58: ".,</>⋆∂",
        91: "♭♮♯⌣⌢ℓ",
        123: "ıȷ℘\u20d7⁀",
    }
)
OMS = ASCII | _build_encoding(
    {
        0: "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽\u0338↦∀∃¬∅ℜℑ⊤⊥ℵ",
        91: "∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕\\≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠",
    }
)
OMX = _build_encoding(
    {
        0: "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐",
        64: "⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√⎷⏐⌜‖↑↓╭╮╰╯⇑⇓",
    }
)
MSAM = _build_encoding(
    {
        0: "⊡⊞⊠□■▪◊⧫↻↺⇌⇋⊟⊩⊪⊨↠↞⇇⇉⇈⇊↾⇂↿⇃↣↢⇆⇄↰↱⇝↭↫↬≗≿≳⪆⊸∴∵≑≜≾≲⪅⪕⪖⋞⋟≼≦⩽≶‵╴≓≒≽≧⩾≷",
        64: "⊏⊐⊳⊲⊵⊴★≬▼▶◀⇢⇠△▲▽≖⋚⋛⪋⪌¥⇛⇚✓⊻⊼⩞∠∡∢∝⌣⌢⋐⋑⋓⋒⋏⋎⋋⋌⫅⫆≏≎⋘⋙⌜⌝®Ⓢ⋔∔∽⋍⌞⌟✠∁⊺⊚⊛⊝",
    }
)
MSBM = _build_encoding(
    {
        0: "≨≩≰≱≮≯⊀⊁≨≩≰≱⪇⪈⋠⋡⋨⋩⋦⋧≰≱⪵⪶⪹⪺⪉⪊≁≇╱╲⊊⊋⊈⊉⫋⫌⫋⫌⊊⊋⊈⊉∦∤∤∦⊬⊮⊭⊯⋭⋬⋪⋫↚↛⇍⇏⇎↮⋇∅",
        64: "∄𝔸𝔹ℂ𝔻𝔼𝔽𝔾ℍ𝕀𝕁𝕂𝕃𝕄ℕ𝕆ℙℚℝ𝕊𝕋𝕌𝕍𝕎𝕏𝕐ℤˆˆ˜˜",
        96: "Ⅎ⅁",
        102: "℧ð≂ℶℷℸ⋖⋗⋉⋊∣∥∖∼≈≊⪸⪷↶↷ϝϰ𝕜ℏℏ϶",
    }
)
LASY = _build_encoding({1: "⊲⊴⊳⊵", 40: "<>∧∨", 48: "℧⋈□◇", 58: "∼⇝⊏⊐"})

SYMBOL = ASCII | _build_encoding(
    {
        34: "∀#∃%&∋()∗+,−",
        64: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        160: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
        224: "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
        241: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
    }
)
# Unicode's Dingbats block has the font's order, except for the characters that Unicode already had.
ZAPF_DINGBATS = (
    {code: chr(0x26E0 + code) for code in range(33, 127)}
    | {code: chr(0x26C0 + code) for code in range(161, 255)}
    | _build_encoding(
        {32: " ", 37: "☎", 42: "☛☞", 72: "★", 108: "●❍■", 115: "▲▼◆❖◗", 168: "♣♦♥♠①②③④⑤⑥⑦⑧⑨⑩", 213: "→↔↕"}
    )
)
WINGDINGS = _build_encoding(
    {
        32: " ✏✂✁👓🔔📖🕯☎✆✉✉",
        54: "⌛⌨",
        63: "✍✍✌👌👍👎☜☞☝☟✋☺😐☹",
        108: "●❍■□□❑❒⬧⧫◆❖⬥⌧",
        128: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
        158: "·•▪○○○◉◎○▪◻▲✦★✶✴✹✵",
        213: "⌫⌦⮘➢⮙⮛",
        223: "←→↑↓↖↗↙↘⬅➔⬆⬇",
        239: "⇦⇨⇧⇩⬄⇳",
        251: "✗✓☒☑",
    }
)
# Mathematical Pi One and Universal Greek with Math Pi. Other codes differ between the two.
MATHEMATICAL_PI = _build_encoding(
    {
        32: " ",
        35: "≤≥",
        44: "<",
        46: ">",
        48: "″+−×÷=±∓°′",
        68: "Δ",
        86: "Ω",
        97: "αβψδεφγηιξκλμνοπ",
        114: "ρστθωφχυζ",
    }
)
