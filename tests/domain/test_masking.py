import json

import pytest

from workbench.domain.masking import Masker

PRIVATE = {
    "email": ["ann@example.com", "Ann.O'Neil+shop@mail.example.co.uk", "zoë@exämple.dev", "ann%40example.com"],
    "phone": [
        *(
            "(415) 555-0132",
            "415.555.0132",
            "555-123-4567",
            "555-0132",
            "415 - 555 - 0132",
            "4155550132",
            "1-800-555-0199",
        ),
        *("+1 415 555 0132", "+14155550132", "+44 20 7946 0958", "020 7946 0958", "07700900123", "+49 (0)30 901820"),
        *("06 12 34 56 78", "06.12.34.56.78", "612 34 56 78", "(11) 91234-5678", "9876543210", "+8613912345678"),
        "０９０-１２３４-５６７８",
    ],
    "card": [
        *("4111111111111111", "4111 1111 1111 1111", "4111-1111-1111-1112", "3782 822463 10005", "4222222222222"),
        *("4111\u00a01111\u00a01111\u00a01111", "1234567890123456"),
    ],
}


@pytest.mark.parametrize(("kind", "value"), [(kind, value) for kind in PRIVATE for value in PRIVATE[kind]])
@pytest.mark.parametrize("text", ["{}", "It is {}.", "On 2024-05-15 {}, 3 times", "请用{}联系", "a\n{}\n12 more"])
def test_private_values_are_masked(kind, value, text):
    assert Masker().mask(text.format(value)) == text.format(f"[{kind}-1]")


def test_several_in_a_row_are_each_masked():
    text = "415-555-0132, 415-555-0133 / 415-555-0134 415-555-0135 4111 1111 1111 1111 12/27"
    assert Masker().mask(text) == "[phone-1], [phone-2] / [phone-3] [phone-4] [card-1] 12/27"


@pytest.mark.parametrize(
    "text",
    [
        "2024-05-15T10:30:00 to 15.05.2024 10:30, or 05/15/2024, in 2019-2024",
        "$1,250,000.50 or 12345.67 for order 48213377 on HAT170, by credit_card_4421486",
        "1715769000 1715769000123 @ann (1981 - 117) * 2",
    ],
)
def test_dates_amounts_and_ids_stay(text):
    assert Masker().mask(text) == text


def test_one_value_has_one_stand_in_throughout_and_json_stays_json():
    result = '{"note": "from\\nann\\u0040example.com", "phone": 5550100200, "bob@example.com": 4111111111111111}'
    said, masked = Masker().mask(["ANN@example.com, or 5550100200", result])
    assert said == "[email-1], or [phone-1]"
    assert json.loads(masked) == {"note": "from\n[email-1]", "phone": "[phone-1]", "[email-2]": "[card-1]"}
