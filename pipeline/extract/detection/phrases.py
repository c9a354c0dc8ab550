"""Multilingual text patterns of interstitials and error pages."""

import re

CHALLENGE_PATTERN = re.compile(
    r"(verify|confirm|prove|mak\w+ sure|check)\w* (that )?you(.re| are) (not )?(a )?(human|(ro)?bot|real person)"
    r"|are you (a )?(human|robot)\?|i.m not a robot|checking (your browser|if the site connection)"
    r"|press (and|&) hold to|unusual traffic from your|complete the (security check|captcha|challenge)"
    r"|enable javascript and cookies to continue|you have been blocked|the requested url was rejected"
    r"|^(just a moment|attention required|pardon our interruption|access denied)[.…!]*( \|.*)?$"
    r"|(detected|sending) (automated|unusual) (requests|queries|traffic)|^too many requests[.!]"
    r"|(ein mensch|kein (ro)?bot(er)?) (sind|bist)|vous (êtes (bien )?(un )?(être )?humain|n.êtes pas un robot)"
    r"|(eres|es) (un )?(ser )?humano|no (eres|es|soy) un robot|você (é (um )?humano|não é um robô)"
    r"|(sei|essere) (un )?(essere )?umano|non (sei|essere) un robot|(een mens|geen robot) bent"
    r"|du (är (en )?människa|inte är en robot|er (et )?menneske|ikke er en robot)|olet ihminen|et ole robotti"
    r"|jesteś (człowiekiem|robotem)|jste (člověk|robot)|в[ыи] (не робот|человек|людина)"
    r"|insan olduğunuzu|robot olmadığınızı|anda (adalah manusia|bukan robot)|bạn là (con )?người"
    r"|人間であること|ロボットでは(ない|ありません)|[您你]是(否是)?(真人|人类)|不是(机器|機器)人"
    r"|请完成.{0,4}验证|사람인지 확인|로봇이 아[님닙]|لست (برنامج )?روبوت|أنك إنسان",
    re.I | re.M,
)
# On a short page with no heading, one match of each of the next two patterns is sufficient.
VERIFY_PATTERN = re.compile(
    r"verif|v[ée]rifi|confirm|conferm|check|prove|bestätig|bevestig|bekr[äæe]ft|vahvist|potvr[dď]|potwierd|igazol"
    r"|подтверд|підтверд|потвърд|επιβεβαι|doğrula|xác (nhận|minh)|ยืนยัน|पुष्टि|אשר|تأكد"
    r"|تحقق|تأیید|[確确][認认]|[验驗][证證]|확인",
    re.I,
)
HUMAN_OR_BOT_PATTERN = re.compile(
    r"\b(ro)?bots?\b|\bh?uma(n|no|in)\b|your browser|mensch|\bmens\b|m[äe]nn[ie]sk|ihminen|\bember\b|\bom\b"
    r"|[čc]z?[lł]o[vw]|робот|человек|човек"
    r"|άνθρωπος|ρομπότ|insan|người|มนุษย์|इंसान|मानव|רובוט|אנושי|إنسان|انسان|ربات|人間|真人|사람",
    re.I,
)
LOGIN_PROMPT_PATTERN = re.compile(
    r"(sign|log)(g?ed)? ?in to (continue|view|read|see|access)|melden sie sich an, um|anmeldung erforderlich"
    r"|connectez-vous pour|inici[ae] sesión para|faça login para|accedi per|войдите, чтобы",
    re.I,
)
# These phrases also occur on help pages, where more text follows them.
LOGIN_SENTENCE_PATTERN = re.compile(
    r"((must|need to) (be (logged|signed)|log|sign) ?in|(login|sign.in|authentication) (is )?required(?! for)"
    r"|ログインしてください|ログインが必要|请先?登录|로그인이 필요)[^.!?。，,\n]*",
    re.I,
)
LOGIN_TO_INTERACT_PATTERN = re.compile(
    r"(sign|log)(g?ed)? ?in to (reply|comment|post|vote|rate|leave|create)", re.I
)
LOGIN_TITLE_PATTERN = re.compile(
    r"(sign|log)[ -]?[io]n( to .{1,40})?|anmeld(en|ung)|connexion|se connecter|iniciar sesión|entrar|accedi|inloggen"
    r"|logga in|zaloguj się|вход|войти|ログイン|登[录入]|로그인",
    re.I,
)
NOT_FOUND_PATTERN = re.compile(
    r"(error )?404( error)?|(oops\W+|sorry\W+)?(error )?(404\W*)?(((page|file) )?not found"
    r"|(th(at|is|e) )?page (can.?t|cannot|could not) be found|seite nicht gefunden|page (introuvable|non trouvée)"
    r"|página (no|não) encontrada|pagina (non trovata|niet gevonden)|страница не найдена|ページが見つかりません"
    r"|页面(不存在|未找到)|페이지를 찾을 수 없습니다)\W*",
    re.I,
)
SERVICE_ERROR_PATTERN = re.compile(
    r"(oops\W+|sorry\W+)?((unexpected )?application error\b|something went wrong\W*$"
    r"|an (unexpected |unhandled )?error (has )?occurred\W*$|internal server error\W*$|we.ll be (right )?back\b"
    r"|(site |temporarily )?(under|down for) maintenance|(etwas ist schief ?gelaufen|ein fehler ist aufgetreten"
    r"|une erreur (est survenue|s.est produite)|algo salió mal|что-то пошло не так|エラーが発生しました|出错了)\W*$)",
    re.I,
)
JAVASCRIPT_REQUIRED_PATTERN = re.compile(
    r"(enable|turn on|(?<!longer )(?<!not )requires?|activ\w+|habilit\w+) javascript"
    r"|javascript.{0,30}(enabled|disabled|required|aktivier|有効)",
    re.I,
)
