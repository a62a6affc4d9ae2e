"""A key, or a table of scores, in each layout in which people keep one."""

from pathlib import Path

import pandas as pd
import pytest

from pygmh import InputError
from pygmh.io.keys import key_file, read_key, read_recode

ITEMS = ["Q1", "Q2", "Q3", "Q4"]
KEY = [("Q1", "B"), ("Q2", "D"), ("Q3", "A"), ("Q4", "B")]


@pytest.fixture
def key_in(tmp_path):
    def read(content, **options):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / "key.csv").write_bytes(content)
        return pairs(read_key("key.csv", tmp_path, ITEMS, **options))

    return read


def pairs(key):
    return list(key[["item", "key"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "content",
    [
        "item,key\nQ1,B\nQ2,D\nQ3,A\nQ4,B\n",
        "\ufeffForm A\r\nKey;Topic;Item\r\nB;x;q4\r\nB;x;Q1\r\n D ;y;Q2\r\nA;y;Q3\r\n;;\r\n",
        "Q4\tB\nQ3\tA\nQ2\tD\nQ1\tB",
        "Question,Topic,Correct answer\nQ1,x,B\nQ2,x,D\nQ3,y,A\nQ4,y,B\n",
        "Q2,Q1,Q3,Q4\nD,B,A,B\n",
        "item;Q1;Q2;Q3;Q4\nkey;B;D;A;B\n",
        "key\nB\nD\nA\nB\n",
        "B\nD\nA\nB\n",
        "B;D;A;B\n",
        "B D A B\n",
        "BDAB\n",
        "1;B\n2;D\n3;A\n4;B\n",
        "item,key\n1,B\n2,D\n3,A\n4,B\n",
        '"","x"\n"1","B"\n"2","D"\n"3","A"\n"4","B"\n',
    ],
)
def test_layouts_of_a_key(content, key_in):
    assert sorted(key_in(content)) == KEY


@pytest.mark.parametrize(
    "content",
    [
        "key\nB\nD\nA\n",
        "B\nD\nA\nB\nC\n",
        "B\n\nA\nB\n",
        "Q1,Q2,Q3,Q4\n",
        "Q1,Q2,Q3,Q4\nB,D,A,B\nA,A,C,B\n",
        "M1;B\nM2;D\nM3;A\nM4;B\n",
        "M1 B\nM2 D\nM3 A\nM4 B\n",
        "item,key\nQ1,12,000\nQ2,D\nQ3,A\nQ4,B\n",
    ],
)
def test_a_key_that_could_be_misaligned_is_refused(content, key_in):
    with pytest.raises(InputError, match=r"key\.csv"):
        key_in(content)


def test_answers_stay_as_written_and_may_be_several(key_in):
    content = 'item,key\nQ1,10²\nQ2,"12,000"\nQ3,Na\nQ4,01\nQ4,A|C\n'
    assert [answer for _, answer in key_in(content)] == ["10²", "12,000", "Na", "01", "A|C"]
    assert key_in("A|C\nB\nB\nB\n")[0] == ("Q1", "A|C")


def test_a_key_is_unicode_or_in_the_encoding_of_the_data(key_in):
    for encoding in ("utf-8", "cp1251"):
        assert key_in("Б\nГ\nА\nБ\n".encode(encoding), encoding="cp1251")[1] == ("Q2", "Г")


def test_a_key_in_a_workbook_or_a_parquet_file(tmp_path):
    key = pd.DataFrame(KEY, columns=["item", "key"])

    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "key.xlsx") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False)

    save(Answers=pd.DataFrame([list("ABCD")] * 5, columns=ITEMS), Key=key.set_index("item").T)
    key.to_parquet(tmp_path / "key.parquet")
    for name in ("key.xlsx", "key.parquet"):
        assert pairs(read_key(name, tmp_path, ITEMS)) == KEY
    save(A=key, B=key.assign(key="C"))
    with pytest.raises(InputError, match="each of the sheets"):
        read_key("key.xlsx", tmp_path, ITEMS)


@pytest.mark.parametrize("given", ["BDAB", "B,D,A,B", "B D A B", "BD AB"])
def test_a_key_as_text(given, tmp_path):
    assert key_file(given, tmp_path) is None
    assert pairs(read_key(given, tmp_path, ITEMS)) == KEY


def test_text_is_told_from_the_name_of_a_file(tmp_path):
    assert pairs(read_key("BA|CAB", tmp_path, ITEMS))[1] == ("Q2", "A|C")
    assert pairs(read_key("1/2,2.5,3,4.5", tmp_path, ITEMS))[0] == ("Q1", "1/2")
    assert key_file("AB" * 500, tmp_path) is None
    with pytest.raises(InputError, match="3 answers for 4 items"):
        read_key("B D A", tmp_path, ITEMS)
    with pytest.raises(InputError, match="no file"):
        read_key("k.tx", tmp_path, ITEMS)
    (tmp_path / "keys").write_text("BDAB")
    assert pairs(read_key("keys", tmp_path, ITEMS)) == KEY


def test_a_table_of_scores(tmp_path):
    def read(content):
        Path(tmp_path / "scores.csv").write_text(content)
        return read_recode(tmp_path / "scores.csv")

    assert read("Item;Value;Score\nQ1;10;1\nQ1;70;0\nQ2;10;0,5\n;99;\n*;N/A;0\n") == {
        "Q1": {"10": 1, "70": 0},
        "Q2": {"10": 0.5},
        "*": {"99": None, "N/A": 0},
    }
    assert read("value,score\nnever,0\noften,1\n") == {"*": {"never": 0, "often": 1}}
    for rows, words in (("a,0\na,1\n", "two scores"), ("0,never\n", "is a number")):
        with pytest.raises(InputError, match=words):
            read("value,score\n" + rows)
