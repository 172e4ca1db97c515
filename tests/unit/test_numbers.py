"""Numbers as shops write them."""

import pytest

from ampelopsis.readers.numbers import read_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.299,00 €", "1299.00"),
        ("$1,299.00", "1299.00"),
        ("1 299,–", "1299"),
        ("1.299,- €", "1299"),
        ("1\u202f299,50\xa0€", "1299.50"),
        ("CHF 1'299.50", "1299.50"),
        ("Fr. 1’299.–", "1299"),
        ("1 299:-", "1299"),
        ("₹12,34,567.50", "1234567.50"),
        ("Rs.1,23,456", "123456"),
        ("Rp 1.299.000", "1299000"),
        ("19€99", "19.99"),
        ("$19⁹⁹", "19.99"),
        ("$1,299⁹⁹", "1299.99"),
        ("1.299⁹⁹ €", "1299.99"),
        ("$.99", "0.99"),
        ("0,125", "0.125"),
        ("1234.567", "1234.567"),
        ("１２．５", "12.5"),
        ("١٬٢٩٩٫٥٠٠", "1299.500"),
        ("-5", "-5"),
        ("−1.299,00 €", "-1299.00"),
        ("-$5.10", "-5.10"),
        ("$-5.10", "-5.10"),
        ("-CHF 5", "-5"),
        ("Discount: - 5,00 €", "-5.00"),
        ("Kettle - $5", "5"),
        ("A-5", "5"),
        ("SKU-5", "5"),
        ("EUR-5", "-5"),
        ("5 L", "5"),
        ("$0,125", "0.125"),
        ("In stock (22 available).", "22"),
        ("(22)", "22"),
        ("15%", "15"),
        ("5 kg", "5"),
        ("120 Kč", "120"),
        ("3,49 € / 100 g, inkl. 7 % MwSt.", "3.49"),
        ("$19.99$19.99", "19.99"),
        ("12345678901234567890123456789012.10 €", "12345678901234567890123456789012.10"),
    ],
)
@pytest.mark.parametrize("lang", [None, "en", "de"])
def test_what_has_one_reading_needs_no_language(text, number, lang):
    assert str(read_number(text, lang)) == number


@pytest.mark.parametrize(
    ("lang", "with_point", "with_comma"),
    [
        ("en-US", "1.299", "1299"),
        ("DE_de", "1299", "1.299"),
        ("fr", "1299", "1.299"),
        ("es", "1299", "1.299"),
        ("es-MX", "1.299", "1299"),
        ("zh-Hans-CN", "1.299", "1299"),
        ("pt-XX", "1299", "1.299"),
        ("de-CH", "1.299", None),
        ("xx", None, None),
        ("../en", None, None),
        (None, None, None),
    ],
)
def test_the_language_decides_what_is_ambiguous(lang, with_point, with_comma):
    for text, number in ("1.299 €", with_point), ("1,299", with_comma):
        if number:
            assert str(read_number(text, lang)) == number
        else:
            with pytest.raises(ValueError, match="ambiguous"):
                read_number(text, lang)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "no number"),
        ("Call us", "no number"),
        ("NaN", "no number"),
        ("$20.00 $15.00", "more than one"),
        ("20€15€", "more than one"),
        ("10–20 €", "more than one"),
        ("2 for $10", "more than one"),
        ("2 for $2", "more than one"),
        ("$19 99", "more than one"),
        ("5 of 5", "more than one"),
        ("19.9914.99", "groups"),
        ("12.03.2024", "groups"),
        ("1,2,3", "groups"),
        ("1.2k", "scaled"),
        ("$5m", "scaled"),
        ("1,5 Mio. €", "scaled"),
        ("3万円", "scaled"),
        ("99¢", "scaled"),
        ("($5.00)", "negative"),
        ("5,00-", "negative"),
        ("1" * 2000, "too long"),
    ],
)
def test_nothing_is_guessed(text, why):
    with pytest.raises(ValueError, match=why):
        read_number(text, "en")


@pytest.mark.parametrize(
    ("text", "lang", "why"),
    [
        *((text, "en", "scaled") for text in ("$1.2 trillion", "$2T", "$5b", "$2.5MM", "2 dozen")),
        ("₹5 Cr", "en-IN", "scaled"),
        ("Rp 5jt", "id", "scaled"),
        ("1,2 Md€", "fr", "scaled"),
        ("2 Miljoen", "nl", "scaled"),
        ("2 triệu", "vi", "scaled"),
        ("$1,299", "es", "ambiguous"),
        ("R1,299", "en-ZA", "ambiguous"),
        ("¥1,299", "de", "ambiguous"),
        ("Rp150.000", "en", "ambiguous"),
        ("150.000₫", "en", "ambiguous"),
    ],
)
def test_the_language_is_no_licence_to_guess(text, lang, why):
    with pytest.raises(ValueError, match=why):
        read_number(text, lang)


def test_fuel_has_three_decimals():
    found = read_number("1,799 €", "de"), read_number("R$ 1,799", "pt"), read_number("$1.799", "en")
    assert set(map(str, found)) == {"1.799"}
