"""Text as people save it gives the values that were written, or a message that names the cause."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pygmh import InputError
from pygmh.io.read import read_data
from pygmh.io.request import Reading
from tests.support.reading import (
    OPTIONS,
    decimals,
    edit_line,
    form_of,
    read,
    sitting,
    text,
    values,
    written,
)

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture
def data():
    return sitting()


TEXT_FORMS = {
    "semicolons and decimal commas": lambda d: text(decimals(d), sep=";", decimal=","),
    "tabs": lambda d: text(d, sep="\t"),
    "bars": lambda d: text(d, sep="|"),
    "spaces": lambda d: text(d, sep=" ", na_rep="NA"),
    "UTF-16": lambda d: text(d, sep="\t").encode("utf-16"),
    "UTF-16, big-endian": lambda d: ("\ufeff" + text(d)).encode("utf-16-be"),
    "UTF-16 without its mark": lambda d: text(d).encode("utf-16-le"),
    "Windows-1252": lambda d: text(d).encode("cp1252"),
    "a byte-order mark": lambda d: text(d.drop(columns="id"), quoting=1).encode("utf-8-sig"),
    "CRLF": lambda d: text(d, lineterminator="\r\n"),
    "CR": lambda d: text(d, lineterminator="\r"),
    "CR CR LF": lambda d: text(d, lineterminator="\r\r\n"),
    "DOS's end-of-file mark": lambda d: text(d) + "\x1a",
    "runs of spaces": lambda d: text(d, sep="|", quoting=2, na_rep=".").replace("|", "   "),
    "a header in capitals": lambda d: text(d.rename(columns={"group": "GROUP"})),
    "two other columns with one name": lambda d: text(d.assign(a=1, b=2)).replace("a,b", "a,a"),
    "no last newline": lambda d: text(d).rstrip("\n"),
    "a title": lambda d: "Spring sitting, by group\nExported on Monday\n\n" + text(d),
    "a title padded by a spreadsheet": lambda d: (
        "group" + "," * 21 + "\n" + "," * 21 + "\n" + text(d)
    ),
    "Excel's separator line": lambda d: "sep=;\n" + text(d, sep=";"),
    "empty rows": lambda d: "\n" + text(d).replace("\n1", "\n\n , ,\n1") + "," * 21 + "\n\n",
    "spaces after separators": lambda d: text(d, sep="|", quoting=2).replace("|", ", "),
    "spaces around values": lambda d: text(d, sep="|").replace("|", " ; "),
    "spaces around quotes": lambda d: text(d, sep="|", quoting=2).replace("|", " , "),
    "a banner over the header": lambda d: ",".join(["Maths"] * 22) + "\n" + text(d),
    "NULL for a blank": lambda d: text(d, na_rep="NULL"),
    "1.0 for 1": lambda d: text(decimals(d)),
    "a dot for a blank": lambda d: text(d, na_rep="."),
    "NA for a blank": lambda d: text(d, na_rep="NA"),
    "R's row names": lambda d: d.to_csv(quoting=2),
    "a separator at each line's end": lambda d: text(d).replace("\n", ",\n"),
    "a comment over two lines": lambda d: text(d.assign(comment="one\ntwo")),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(form, data):
    assert read("saved.csv", TEXT_FORMS[form](data)) == written(data)


def test_cells_stay_as_they_were_written():
    cells = ["Na", "12,000", "10²", "01", "None", "NA", "1.00 / 1", "1e3", "true", 'a "b"', "x"]
    Path("cells.csv").write_text(text(pd.DataFrame({"a": cells * 2, "b": 1})), "utf-8")
    assert list(read_data(Path("cells.csv"), Reading(), ["a"]).columns["a"]) == cells * 2


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda t: t.replace("Q2,", "Q1,", 1), "2 columns named 'Q1'"),
        (lambda t: edit_line(t, 100, lambda line: line + ",1"), "Line 100 "),
        (lambda t: edit_line(t, 2, lambda line: line + ","), "Line 2 "),
        (lambda t: "Title\n\n" + edit_line(t, 7, lambda line: line[:-6]), "Line 9 "),
        (lambda t: t[:-9], "Line 121 "),
        (lambda t: edit_line(t, 40, lambda line: line[:-1] + '"1'), "Line 40 "),
        (lambda t: t.replace("group", "gruop", 1), "Did you mean 'gruop'"),
        (lambda t: t + t, "repeats its header on line 122"),
        (lambda t: t.split("\n")[0], "no rows of data"),
        (lambda t: "", "is empty"),
        (lambda t: "\n\n", "holds no table"),
        (lambda t: "\0\1\0\0\xd8" + t, "not a text file"),
        (lambda t: t.replace(",Q20\n", "\n", 1), "the header on line 1 has 21"),
        (lambda t: t.replace("\n", ",Q21\n", 1), "the header on line 1 has 23"),
        (lambda t: edit_line(t, 70, lambda line: line + "\0"), "zero byte on line 70"),
        (
            lambda t: edit_line(t, 121, lambda line: '"' + line.replace('"', "").replace(", ", "")),
            "Line 121 .*quotation",
        ),
        (lambda t: edit_line(t.replace('"Süd, Côte"', "S"), 2, '"{}'.format), "Line 2 .*quotation"),
        (lambda t: t.replace(",", "~"), "`delimiter`"),
        (lambda t: t.split("\n", 1)[1], "`header_row`"),
    ],
)
def test_an_ambiguous_file_names_the_cause(damage, words, data):
    with pytest.raises(InputError, match=words):
        read("damaged.csv", damage(text(data)))


@pytest.mark.parametrize("twin", ["north", "North.", "No\u200brth"])
def test_labels_that_look_alike_are_refused(twin, cli, data):
    Path("twins.csv").write_text(text(data).replace("North", twin, 1), "utf-8")
    assert "case or spacing" in cli("dif", "twins.csv", *OPTIONS, status=2).stderr


def test_stray_quotes_never_swallow_rows(data):
    noted = text(data.assign(note="x", group=data["group"].str[0]), sep="\t")
    for line in (40, 90):
        noted = edit_line(noted, line, lambda row: row[:-1] + '"')
    with pytest.raises(InputError, match="Line 40 "):
        read("ditto.tsv", noted)


def test_the_advice_on_a_faulty_line_reads_the_other_people(data):
    faulty = edit_line(text(data), 50, lambda line: "Page 2 of 3\n" + line)
    with pytest.raises(InputError, match=r"`drop_lines='50'`"):
        read("paged.csv", faulty)
    assert read("paged.csv", drop_lines=50) == written(data)
    with pytest.raises(InputError, match=r"`drop_lines='62'`"):
        read("joined.csv", text(data[:60]) + text(data[60:]))
    assert read("joined.csv", drop_lines="62") == written(data)
    assert read("clean.csv", text(data), drop_lines=[2, "119-121", "3-4", 3]) == written(data[3:-3])


def test_the_delimiter_and_the_header_can_be_named(data):
    assert read("tildes.txt", text(data, sep="~"), delimiter="~") == written(data)
    assert read("tabs.txt", text(data, sep="\t"), delimiter="tab") == written(data)
    assert read("late.csv", "A long preface\n" * 70 + text(data), header_row=71) == written(data)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"delimiter": ";"}, "no column 'group'"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"header_row": 2}, "no column 'group'"),
        ({"header_row": 500}, "no line 500"),
        ({"drop_lines": "122"}, "no line 122"),
        ({"drop_lines": "last"}, "is no line"),
        ({"drop_lines": "5-9", "keep_lines": "9"}, "both dropped and kept"),
        ({"sheet": "Spring"}, "`sheet`"),
        ({"member": "a.csv"}, "`member`"),
        ({"field_unit": "bytes"}, "`field_unit"),
        ({"answer_width": 2}, "split"),
        ({"encoding": "ascii"}, "Line 2 .* is not ascii"),
        ({"encoding": "base64"}, "not a known encoding"),
    ],
)
def test_a_reading_option_is_honoured_or_refused(options, words, data):
    with pytest.raises(InputError, match=words):
        read("clean.csv", text(data), **options)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("shift_jis", ["東京", "福岡"]),
        ("gbk", ["男", "女"]),
        ("euc_kr", ["남자", "여자"]),
        ("cp1251", ["муж", "жен"]),
        ("cp1253", ["άνδρας", "γυναίκα"]),
        ("cp1250", ["mężczyzna", "Łódź"]),
    ],
)
def test_other_encodings_are_asked_for_and_their_labels_never_merge(encoding, labels, data):
    data["group"] = np.resize(labels, len(data))
    try:
        form = form_of("saved.csv", text(data).encode(encoding))
    except InputError as refusal:
        said = str(refusal)
    else:
        said = form.notices[0]
        assert form.people["group"].value_counts().tolist() == [60, 60]
    assert "`encoding`" in said
    assert read("saved.csv", encoding=encoding) == written(data)
    assert read("saved.csv", text(data)) == written(data)


@pytest.mark.parametrize(
    "label", ["Määttä", "Niño", "25–34", "10²", "37 °C", "A\xa0B", "Größe", "€5"]
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_and_windows_1252_need_no_option(label, encoding, data):
    data["group"] = np.resize([label, "North"], len(data))
    assert read("saved.csv", text(data).encode(encoding)) == written(data)


def test_windows_1252_is_reported_since_other_encodings_can_pass_for_it(data):
    assert "Windows-1252" in form_of("saved.csv", text(data).encode("cp1252")).notices[0]
    assert not form_of("saved.csv", encoding="cp1252").notices
    assert not form_of("saved.csv", text(data)).notices


@pytest.mark.parametrize(
    "command",
    [
        "dif ru.csv --items Q* --group group --reference м",
        "dif ru.csv --scale all=Q* --group п --reference м",
        "table ru.csv --rows group --columns Q1 --where group=м",
        "run plan.toml --out run",
    ],
)
def test_a_name_that_is_not_found_points_to_the_encoding(command, cli, data):
    sex = np.resize(["м", "ж"], len(data))
    Path("ru.csv").write_text(text(data.assign(group=sex, п=sex)), "cp1251")
    plan = "forms = [{file = 'ru.csv', items = 'Q*'}]\n[[comparisons]]\ngroup = 'group'\n"
    Path("plan.toml").write_text(plan + "reference = 'м'", "utf-8")
    advice = "give `encoding`" if command.startswith("run") else "give --encoding"
    assert advice in cli(*command.split(), status=2).stderr


def test_items_are_found_in_another_case_only_if_nothing_else_fits(data):
    assert form_of("a.csv", text(data), items="q1:q3,q5").items == ["Q1", "Q2", "Q3", "Q5"]
    assert form_of("a.csv", items="q2*").items == ["Q2", "Q20"]
    assert form_of("a.csv", text(data.assign(quality=1))).items == list(data.filter(like="Q"))
    with pytest.raises(InputError, match="no column 'group'"):
        read("a.csv", text(data.rename(columns={"group": "GROUP", "id": "Group"})))


def test_long_data(data):
    rows = data.melt(["id", "group"], var_name="item", value_name="score").dropna(subset="score")
    # A range means the same items, however the rows are sorted.
    content = text(rows.sort_values(["id", "item"]))
    form = form_of("long.csv", content, long=["id", "item", "score"], items="Q9:Q11,Q20")
    assert form.items == ["Q9", "Q10", "Q11", "Q20"]
    for item, (people, scores) in zip(form.items, form.responses.by_item(), strict=True):
        assert dict(zip(people, map(int, scores), strict=True)) == data[item].dropna().to_dict()


def answer_strings(data, blank, width=1):
    answers = data.filter(like="Q").astype("string").fillna(blank)
    return answers.map(lambda answer: answer.rjust(width)).agg("".join, axis=1)


def test_answer_strings_in_a_column(data):
    strings = data[["group"]].assign(Q=answer_strings(data, "."))
    assert read("strings.csv", text(strings), split="Q") == written(data)
    strings.loc[6, "Q"] = strings.loc[6, "Q"][1:]
    with pytest.raises(InputError, match="row 7"):
        read("strings.csv", text(strings), split="Q")


def records(data, blank=" ", width=1, pad=lambda name: name.ljust(12)):
    lines = data["group"].fillna("").map(pad) + answer_strings(data, blank, width)
    return "\r\n".join(lines.str.rstrip())


def in_bytes(name):
    return name.encode().ljust(12).decode()


@pytest.mark.parametrize(
    ("control", "width"),
    [
        ("&INST\nNI=20\n&END\nFirst item\nEND NAMES\n", 1),
        ("&INST\nINUMB=Y ; XWIDE=2\n&END\n", 1),
        ("NI=20 xwide = 2\n&END\nEND LABELS\n", 2),
    ],
)
def test_records_after_a_winsteps_control_section(control, width, data):
    content = control + records(data, ".", width)
    fields = f"group:1-12,Q:13-{12 + 20 * width}"
    assert read("scan.dat", content, fields=fields, split="Q") == written(data)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("options", ["AB", "АБ"])
def test_answers_of_any_width_and_alphabet(options, width):
    first, second = (x.rjust(width) for x in options)
    content = f"N{first}{second}\nS{second}\nS{' ' * width}{options[0].ljust(width)}\nN"
    layout = {"fields": f"group:1,Q:2-{1 + 2 * width}", "field_unit": "characters"}
    a, b = options.lower()
    assert read("scan.dat", content, split="Q", answer_width=width, **layout) == {
        "group": list("NSSN"),
        "Q1": [a, b, None, None],
        "Q2": [b, None, a, None],
    }


def test_a_field_that_ends_inside_a_character_is_refused():
    with pytest.raises(InputError, match=r"line 2 of scan\.dat ends inside"):
        read("scan.dat", "Nu1\nSü0\n", fields="group:1-2,Q1:3", field_unit="bytes")


def test_wide_answers_without_a_control_section(data):
    options = {"fields": "group:1-12,Q:13-52", "split": "Q"}
    assert read("scan.dat", records(data, ".", 2), answer_width=2, **options) == written(data)
    with pytest.raises(InputError, match="does not divide"):
        read("scan.dat", answer_width=3, **options)


@pytest.mark.parametrize(
    ("control", "words"),
    [("NI=20\n&END\n", "where the data begin"), ("FORMAT=(9A,/,9A)\n&END\nEND NAMES\n", "FORMAT")],
)
def test_a_control_section_that_cannot_be_followed(control, words, data):
    with pytest.raises(InputError, match=words):
        read("scan.dat", control + records(data), fields="group:1-12,Q:13-32", split="Q")


def test_columns_that_were_padded_by_bytes(data):
    options = {"fields": "group:1-12,Q:13-32", "split": "Q"}
    form = form_of("scan.dat", records(data, ".", pad=in_bytes), **options)
    assert values(form) == written(data)
    assert "in bytes" in form.notices[0]
    # With trailing blanks dropped, the lengths rule out bytes but cannot rule out characters.
    assert read("scan.dat", records(data), **options) == written(data)
    with pytest.raises(InputError, match=r"Line 1 .*`field_unit"):
        read("scan.dat", records(data, pad=in_bytes), **options)
    assert read("scan.dat", field_unit="bytes", **options) == written(data)


def test_na_is_a_group_only_when_it_is_named(cli, demo):
    demo["group"] = np.resize(["EU", "AS", "NA", "NA"], len(demo))
    demo.to_csv("regions.csv", index=False)

    def run(*options):
        finished = cli("dif", "regions.csv", *OPTIONS[:4], "--format", "csv", *options)
        table = pd.read_csv(io.StringIO(finished.stdout), keep_default_na=False)
        return set(table["focal"]), "800 people with no group (written NA)" in finished.stderr

    assert run("--reference", "EU") == ({"AS"}, True)
    assert run("--reference", "NA") == ({"AS", "EU"}, False)
    assert run("--reference", "EU", "--focal", "NA,AS") == ({"AS", "NA"}, False)


def test_codes_keep_their_spelling_and_can_be_given_names(cli, demo):
    demo.assign(group=np.resize(["01", "2", "2.0"], len(demo))).to_csv("codes.csv", index=False)
    command = ["dif", "codes.csv", *OPTIONS[:4], "--reference", "01"]
    assert "group = 2 (focal, 1,066 people) against group = 01" in cli(*command).stdout
    assert (
        "girls (focal, 1,066 people) against boys"
        in cli(*command, "--labels", "01=boys,2=girls").stdout
    )


def test_numbers_in_a_tables_file(cli):
    def run(content, status=0):
        Path("doses.csv").write_text(content, "utf-8")
        options = ["--rows", "dose", "--columns", "ill", "--weight", "n", "--format", "csv"]
        return cli("table", "doses.csv", *options, status=status)

    rows = "dose;ill;n\n0,5;no;9\n0,5;yes;1\n10;no;6\n10;yes;4\n2;no;7\n2;yes;1200\n"
    assert run(rows).stdout == run(rows.replace(",", ".").replace(";", ",")).stdout
    assert run(rows.replace("1200", "1\xa0200")).stdout == run(rows).stdout
    for count in ("1.200", "1,200"):
        assert "thousands or a decimal" in run(rows.replace("1200", count), status=2).stderr


def test_repeated_lists_add_up(cli, data):
    Path("clean.csv").write_text(text(data), "utf-8")
    coded = data.astype({"Q20": object}).fillna({"Q20": "X"})
    coded.loc[0, "Q20"] = "Z"
    Path("coded.csv").write_text(text(coded), "utf-8")
    codes = ["--missing-codes", "X", "--missing-codes", "Z"]
    assert (
        cli("dif", "coded.csv", *OPTIONS, *codes).stdout == cli("dif", "clean.csv", *OPTIONS).stdout
    )
