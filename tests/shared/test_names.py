# ruff: noqa: RUF001, SIM905
import pytest

from matchbus import Refused
from matchbus.names import check_name, skeletons

REAL = (
    "José|Zoe\u0308|O'Brien-Ñ|Łukasz|İlkay|Nguyễn Văn|Straße|Ian|Lan|Иван|Σωκράτης|Արամ|ნინო|"
    "דוד|ג׳ורג׳|محمد|علی\u200cرضا|محـمد ٢|"
    "प्रिया|ශ්\u200dරී|สมชาย|ተስፋዬ|ᠮᠣᠩᠭᠣᠯ\u180eᠠ|김민준|ㅋㅋ|さくら|ジョン・スミス|"
    "李雷|马克·吐温|葛\U000e0100城|山田\u3000花子|\U00031350|Ｋｅｎ|x_42|[red]|"
    "❤\ufe0f|👩\u200d🚀|1\ufe0f\u20e3|\U0001fa77|🏴\U000e0067\U000e0062\U000e007f"
).split("|")


def look_alike(one, other):
    return any(a == b for a, b in zip(skeletons(one), skeletons(other), strict=True))


def test_real_names_pass_and_differ():
    for name in REAL:
        check_name(name)
        assert [other for other in REAL if look_alike(name, other)] == [name]


@pytest.mark.parametrize(
    "name",
    [
        *"\u200b\u3164\uffa0\u115f\u2800\u200d\ufe0f\u00ad\u2060\ufeff\u0301\u00a0\U000e0041",
        *(f"Ada{bad}" for bad in "\u200b\u3164\u00ad\u2060\u200e\u034f\ue000\uffff"),
    ],
)
def test_what_cannot_be_seen_is_refused(name):
    with pytest.raises(Refused, match="bad_name"):
        check_name(name)


@pytest.mark.parametrize(
    ("name", "fake"),
    [
        *(("Ada", fake) for fake in ("Аda", "Αda", "aԁа", "ADA", "𝐀𝐝𝐚", "Ａｄａ", " Ada\u2800")),
        *(("Ada", f"A{unseen}da") for unseen in "\u200b\u200d\ufe0f\u3164\U000e0041"),
        ("Bill", "BiII"),
        ("BOB", "ВОВ"),
        ("Bob", "B0b"),
        ("José", "Jоse\u0301"),
        ("Ann Lee", "Ann\u00a0 Lee"),
        ("علي", "علی"),
    ],
)
def test_look_alikes_are_found(name, fake):
    assert look_alike(name, fake)


@pytest.mark.parametrize("name", ["Deleted player", "deleted  PLAYER", "DeIeted plаyer"])
def test_no_one_may_pass_for_a_deleted_player(name):
    with pytest.raises(Refused, match="bad_name"):
        check_name(name)
