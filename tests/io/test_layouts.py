"""Each case is a file with / for its line ends, then its header and its number of rows."""

import pytest

from watchog.io import read_tables

PEOPLE = "Ada,36,London/Alan,41,Leeds/Grace,85,Arlington"
WORDS = "Ada,maths,London/Alan,logic,Leeds/Grace,navy,Arlington"
NAMES = "name,age,city"
TOPICS = "name,field,city"
SALES = "North,1,2,3,4/South,5,6,7,8/East,9,10,11,12"

CLEAN = {
    "plain": (f"{NAMES}/{PEOPLE}", NAMES, 3),
    "all text": (f"{TOPICS}/{WORDS}", TOPICS, 3),
    "one row": (f"{NAMES}/Ada,36,London", NAMES, 1),
    "header only": (NAMES, NAMES, 0),
    "no header": (PEOPLE, None, 3),
    "no header, one row": ("Ada,36,London", None, 1),
    "no header, numbers": ("1,2,3/4,5,6/7,8,9", None, 3),
    "no header, years": ("Alien,1979/Heat,1995/Up,2009", None, 3),
    "no header, emails": ("Ada,a@x.org/Alan,b@y.org/Grace,c@z.org", None, 3),
    "no header, recurring words": ("Ada,red/Alan,blue/Grace,red", None, 3),
    "no header, sparse first row": ("1,,,/2,a,b,c/3,d,e,f/4,g,h,i", None, 4),
    "no header, missing first value": (f"Zoe,NA,Rome/{PEOPLE}/Bo,7,Rome", None, 5),
    "no header, codes": ("AB-1,Ada/CD-22,Alan/EF-3,Grace", None, 3),
    "one column": ("city/London/New York/Leeds", "city", 3),
    "one column of full names": ("Full name/Ada King/Alan Turing/Grace Hopper", "Full name", 3),
    "one column of addresses": ("Home street address/1 High St/2 Low Rd", "Home street address", 2),
    "one column of numbers": ("4/8/15", None, 3),
    "one column of times": ("10:30:00/11:45:10/12:00:00", None, 3),
    "one column with blanks": ("city/London//Leeds/York//Bath", "city", 4),
    "one column, blank first": ("city//London/Leeds/York", "city", 3),
    "one column of lists": ("tags/a/b;c/d/e/f", "tags", 5),
    "one column of decimal commas": ("price/1,50/2,75/13,00", "price", 3),
    "one column of hashtags": ("tag/#one/#two/#three", "tag", 3),
    "one column of notes": ("remark/fine/Note: late/* see above", "remark", 3),
    "sparse last row": (f"{NAMES}/{PEOPLE}/Zoe,,", NAMES, 4),
    "short last row": (f"{NAMES}/{PEOPLE}/Zoe", NAMES, 4),
    "sparse first row": (f"{NAMES}/Zoe,,/{PEOPLE}", NAMES, 4),
    "sparse middle row": (f"{NAMES}/Bo,1,Rome/Zoe,,/{PEOPLE}", NAMES, 5),
    "mostly empty": ("id,a,b,c/1,,,/2,,,/3,,,x/4,,,", "id,a,b,c", 4),
    "total": ("id,item,cost/1,tea,4/2,jam,5/3,egg,6/Total,,15", "id,item,cost", 4),
    "total after a gap": ("id,item,cost/1,tea,4/2,jam,5/3,egg,6//Total,,15", "id,item,cost", 4),
    "word in the last row": ("item,cost/tea,4/jam,5/egg,6/ham,7/oil,free", "item,cost", 5),
    "word in the first row": ("item,cost/oil,free/tea,4/jam,5/egg,6/ham,7", "item,cost", 5),
    "words in the first row": ("item,a,b/oil,TBD,TBD/tea,4,1/jam,5,2/egg,6,3", "item,a,b", 4),
    "index column": (",name,city/0,Ada,London/1,Alan,Leeds", ",name,city", 2),
    "text index column": (f",field,city/{WORDS}", ",field,city", 3),
    "series": (",value/a,1/b,2", ",value", 2),
    "numbered columns": ("0,1,2/5,3,9/7,1,4", "0,1,2", 2),
    "years as names": ("land,2019,2020/Peru,5,6/Chad,7,8", "land,2019,2020", 2),
    "dates as names": (
        "land,2020-01-01,2020-02-01/Peru,5,6/Chad,7,8",
        "land,2020-01-01,2020-02-01",
        2,
    ),
    "months as numbers": (f"region,1,2,3,4/{SALES}".replace("h,1,", "h,7,"), "region,1,2,3,4", 3),
    "numbers as names": ("nm,400.5,410.5/1,0.2,0.3/2,0.4,0.1", "nm,400.5,410.5", 2),
    "digits in names": ("q1,q2,address1/1,2,4 High St/3,4,9 Low Rd", "q1,q2,address1", 2),
    "duplicate and blank names": (f"a,a,/{PEOPLE}", "a,a,", 3),
    "name that starts like a note": (f"Source,Notes,city/{WORDS}", "Source,Notes,city", 3),
    "names that end in colons": (f"name:,age:,city:/{PEOPLE}", "name:,age:,city:", 3),
    "hash as a name": ("#,name/1,Ada/2,Alan", "#,name", 2),
    "values that start with hashes": ("code,name/#f00,red/#0f0,green/#00f,blue", "code,name", 3),
    "values with colons": ("film,by/Up,Docter/Heat,Mann/Alien: Covenant,Scott", "film,by", 3),
    "long last value": ("a,b/x,y/z,w/q,this one is a good deal longer than all others", "a,b", 3),
    "blank line under the header": (f"{TOPICS}//{WORDS}", TOPICS, 3),
    "double spacing": (f"{TOPICS}/{WORDS}".replace("/", "//"), TOPICS, 3),
    "word after a gap": ("item,cost/tea,4/jam,5/egg,6//ham,TBD/oil,7", "item,cost", 5),
    "R row names": ("age,city/" + PEOPLE, ",age,city", 3),
    "R row numbers": ("a,b/1,5.1,x/2,4.9,y/3,4.7,z", ",a,b", 3),
    "R matrix": ("mpg,cyl/Mazda,21,6/Datsun,22.8,4/Hornet,21.4,6", ",mpg,cyl", 3),
    "extra last cell": ("name,city,age/Ada,London,36,x/Alan,Leeds,41,y", "name,city,age,", 2),
    "extra last number": ("name,city,age/Ada,London,36,1/Alan,Leeds,41,2", "name,city,age,", 2),
    "extra cell after ids": ("id,who/1,Ada,x/2,Alan,y/3,Bo,z", "id,who,", 3),
    "extra cell, unknown names": ("wer,wo/Ada,London,x/Alan,Leeds,y", "wer,wo,", 2),
}

MESSY = {
    "title": (f"Staff list/{NAMES}/{PEOPLE}", NAMES, 3),
    "padded title": (f"Staff list,,/,,/{NAMES}/{PEOPLE}", NAMES, 3),
    "title over text": (f"Staff list,,/{TOPICS}/{WORDS}", TOPICS, 3),
    "title with a comma": (f"Staff, by age/{NAMES}/{PEOPLE}", NAMES, 3),
    "title with a comma over text": (f"Staff, by field/{TOPICS}/{WORDS}", TOPICS, 3),
    "title with commas": (f"Staff, by age, 2020//{NAMES}/{PEOPLE}", NAMES, 3),
    "title with no header": (f"Staff list//{PEOPLE}", None, 3),
    "title over one column": ("Cities of the north//city/York/Leeds", "city", 2),
    "title over two columns": ("Prices,/item,cost/tea,4/jam,5", "item,cost", 2),
    "comments": (f"# made by a tool, v2, today/# units: years/{NAMES}/{PEOPLE}", NAMES, 3),
    "commented header": (f"# made by a tool/#{NAMES}/{PEOPLE}", f"#{NAMES}", 3),
    "keys and values": (f"Report,Staff/Date,2020-01-01//{NAMES}/{PEOPLE}", NAMES, 3),
    "keys and values, no gap": (f"Report,Staff,/Date,2020-01-01,/{NAMES}/{PEOPLE}", NAMES, 3),
    "keys and values over text": (f"Report:,Staff,/Owner:,Bo,/{TOPICS}/{WORDS}", TOPICS, 3),
    "keys and values, as wide": (
        "Device,X1/Operator,Bo//time,volts/1,2.5/2,2.6/3,2.7",
        "time,volts",
        3,
    ),
    "long preamble": ("key,value/" * 30 + f"/{NAMES}/{PEOPLE}", NAMES, 3),
    "wide preamble": (f"From,2020-01-01,To,2020-02-01//{NAMES}/{PEOPLE}", NAMES, 3),
    "margin": (",,,/" + f",{NAMES}/{PEOPLE}".replace("/", "/,"), NAMES, 3),
    "gap column": ("a,,b/x,,1/y,,2", "a,b", 2),
    "ruled": (f"{NAMES}/----,----,----/{PEOPLE}//(3 rows affected)", NAMES, 3),
    "short rules": (f"{NAMES}/----,---,----/{PEOPLE}", NAMES, 3),
    "repeated header": (f"{NAMES}/{PEOPLE}/{NAMES}/{PEOPLE}", NAMES, 6),
    "repeated header after a gap": (f"{TOPICS}/{WORDS}//{TOPICS}/{WORDS}", TOPICS, 6),
    "repeated page heading": (f"Staff/{NAMES}/{PEOPLE}//Staff/{NAMES}/{PEOPLE}", NAMES, 6),
    "blank rows": (f"{NAMES}/{PEOPLE}/,,//{PEOPLE}", NAMES, 6),
    "sections": (f"{NAMES}/Staff,,/{PEOPLE}/Guests,,/{PEOPLE}", NAMES, 6),
    "sections after gaps": (f"{TOPICS}//Staff/{WORDS}//Guests/{WORDS}", TOPICS, 6),
    "sections among ids": ("id,item/Food,/1,tea/2,jam/Tools,/3,saw/4,awl", "id,item", 4),
    "source": (f"{NAMES}/{PEOPLE}/Source: the census,,", NAMES, 3),
    "source in two cells": ("item,cost/tea,4/jam,5/egg,6/Source:,the shop", "item,cost", 3),
    "footnotes": (f"{NAMES}/{PEOPLE}//1,Provisional/2,Estimated from a survey", NAMES, 3),
    "numbered footnotes": ("id,a,b/1,x,2/2,y,3/3,z,4//1. Provisional/2. Revised", "id,a,b", 3),
    "starred footnote": (f"{TOPICS}/{WORDS}/* estimated", TOPICS, 3),
    "closing sentence": (f"{TOPICS}/{WORDS}/All of these figures may yet be revised", TOPICS, 3),
    "closing stamp": (f"{NAMES}/{PEOPLE}//Generated,2020-01-01", NAMES, 3),
    "closing word": ("id,item/1,tea/2,jam/3,egg/END", "id,item", 3),
    "title and notes with commas": ("A, b, and c/x;y/1,5;2/2,5;3/3,5;4//Made by A, B, C", "x,y", 3),
    "groups": (
        f",2019,,2020,/region,H1,H2,H1,H2/{SALES}",
        "region,2019 H1,2019 H2,2020 H1,2020 H2",
        3,
    ),
    "groups beside a tall name": (
        f"region,Sales,,Costs,/,net,gross,fixed,other/{SALES}",
        "region,Sales net,Sales gross,Costs fixed,Costs other",
        3,
    ),
    "one group": (
        f",Sales,,,/region,Q1,Q2,Q3,Q4/{SALES}",
        "region,Q1,Q2,Q3,Q4",
        3,
    ),
    "repeated groups": (
        f"region,Sales,Sales,Costs,Costs/,net,gross,net,gross/{SALES}",
        "region,Sales net,Sales gross,Costs net,Costs gross",
        3,
    ),
    "groups over text": (f"name,Work,/,field,city/{WORDS}", "name,Work field,Work city", 3),
    "groups under a title": (
        f"Results,,,,/,Sales,,Costs,/region,a,b,c,d/{SALES}",
        "region,Sales a,Sales b,Costs c,Costs d",
        3,
    ),
    "units": ("time,mass/s,kg/1,2.5/2,2.6/3,2.7", "time s,mass kg", 3),
    "one unit": (f"{NAMES}/,(years),/{PEOPLE}", "name,age (years),city", 3),
    "one bare unit": (f"{NAMES}/,years,/{PEOPLE}", "name,age years,city", 3),
    "more notes than rows": ("Report/Area: North/Year: 2020/id,name/1,a/2,b/Rows: 2", "id,name", 2),
    "groups over repeats": (",,2019,2020/a,b,sum,sum/N,x,1,2/S,y,3,4", "a,b,2019 sum,2020 sum", 2),
    "notes by year": ("year,a,b/2019,1,2/2020,3,4/2021,5,6//Notes,,/2020,Revised,", "year,a,b", 3),
    "sections, sparse": ("a,b,c,d/Fruit/fig,1,2,/pear,2,3,ripe/Veg/leek,3,1,", "a,b,c,d", 3),
    "ragged": (f"{NAMES}/Bo,3/{PEOPLE}/Zoe,4,Rome,extra", NAMES, 5),
    "separator hint": (f"sep=;/{NAMES}/{PEOPLE}".replace(",", ";"), NAMES, 3),
    "aligned with spaces": ("x    y/ 1   2.5/10  13.5", "x,y", 2),
    "colons": (f"{NAMES}/{PEOPLE}".replace(",", ":"), NAMES, 3),
    "Markdown": ("| a | b |/|---|---|/| x | 1 |/| y | 2 |", "a,b", 2),
}
CASES = CLEAN | MESSY


@pytest.mark.parametrize("case", CASES)
def test_layout(read, case):
    text, header, n_rows = CASES[case]
    table = read(text.replace("/", "\n") + "\n")
    assert (table.headers, table.n_rows) == (header and header.split(","), n_rows)


def test_what_was_skipped_is_told(read):
    text = f"Staff//{NAMES},/{PEOPLE}//{NAMES}/{PEOPLE}//Source: us/Note: none"
    assert read(text.replace("/", "\n")).skipped == [
        "2 rows above the table",
        "1 blank row",
        "1 repeated header",
        "1 empty column",
        "2 rows below the table",
    ]


STOCK = "sku,qty,price/" + "".join(f"A-{n},{n % 9},{n}.50/" for n in range(3000))
CONTACTS = "name,email,phone/" + "Ada King,ada@x.org,020 7946 0018/" * 200


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        (f"{STOCK}/{CONTACTS}", [("sku", 3000), ("name", 200)]),
        (f"{CONTACTS},,/{STOCK * 7}/{CONTACTS}", [("name", 200), ("sku", 21_000), ("name", 200)]),
        (f"{NAMES}/{PEOPLE}//Costs/item,cost/tea,4/jam,5", [("name", 3), ("item", 2)]),
        (f"{STOCK}/{TOPICS}/{WORDS}", [("sku", 3000), ("name", 3)]),
        (f"{TOPICS}/{WORDS}//{CONTACTS}", [("name", 3), ("name", 200)]),
    ],
    ids=["long", "three", "titled", "words below", "words above"],
)
def test_tables_below_one_another(tmp_path, text, shapes):
    (path := tmp_path / "a.csv").write_text(text.replace("/", "\n"))
    tables = list(read_tables(path))
    assert [(table.headers[0], table.n_rows) for table in tables] == shapes
    assert [table.id for table in tables[:2]] == [str(path), f"{path}#2"]


def test_options_override_the_header(read):
    assert read("a,b\nc,d\n", header_row=0).columns == [["a", "c"], ["b", "d"]]
    assert read("1,2\n3,4\n", header_row=1).headers == ["1", "2"]
