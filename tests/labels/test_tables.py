"""Tables as people type and save them give the clean file's result, or a message that names the cause."""

import datetime as dt
import io

import openpyxl
import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from tests.labels.helpers import recording

HEAD = "video,start,end,phase\n"
WIDE = "video,start,end,phase,confidence\n"
CLEAN = HEAD + "op,0,90.5,Préparation\nop,90.5,3723,Calot\n"
TRUTH = [("op", 0, 90.5, "Préparation"), ("op", 90.5, 3723, "Calot")]

SAME = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no header": CLEAN.removeprefix(HEAD),
    "a title and no header": CLEAN.replace(HEAD, "My phases\n"),
    "columns that move no time": "video,start,end,phase,offset,unit\n"
    "op,0,90.5,Préparation,0.0,s\nop,90.5,3723,Calot,,Ward B\n",
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands points": "video;start;end;phase\nop;0;90,5;Préparation\nop;90,5;3.723;Calot\n",
    "thousands commas": HEAD + 'op,0,90.5,Préparation\nop,90.5,"3,723",Calot\n',
    "thousands spaces": HEAD + "op,0,90.5,Préparation\nop,90.5,3\u202f723,Calot\n",
    "spaces and quotes": 'video, start, end, phase\n op , 0, "90.5", "Préparation"\nop, 90.5 ,3723, Calot \n',
    "title and empty rows": "Phases, start to end\n\nBy: A. B.,,,\n" + CLEAN.replace("\nop,90", "\n,,,\n\nop,90"),
    "other headers and order": "Label,Notes,End Time (s),START_TIME,File name\n"
    "Préparation,ok,90.5,0,op.MP4\nCalot,,3723,90.5,OP.mp4\n",
    "a ruled line and a fence": "```\n" + CLEAN.replace("phase\n", "phase\n,-,-,\n") + "```\n",
    "grouped frames": "video\tstart frame\tend frame\tphase\tfps\nop\t0\t181\tPréparation\t2\n"
    "op\t181\t7.446\tCalot\t2\n",
    "total": CLEAN + "Total,90.5,3813.5,\n",
    "two files pasted together": HEAD + "op,0,90.5,Préparation\n" + HEAD + "op,90.5,3723,Calot\n",
    "a wider file pasted below": HEAD + "op,0,90.5,Préparation\n" + WIDE + "op,90.5,3723,Calot,\n",
    "a wider file pasted above": WIDE + "op,0,90.5,Préparation,\n" + HEAD + "op,90.5,3723,Calot\n",
    "the same, saved by a spreadsheet": f"video,start,end,phase,\nop,0,90.5,Préparation,\n{WIDE}op,90.5,3723,Calot,\n",
    "out of order, one twice": HEAD + "op,90.5,3723,Calot\nop,0,90.5,Préparation\nop,90.5,3723,calot\n",
    "video named once": HEAD + "op,0,90.5,Préparation\n,90.5,3723,Calot\n",
    "h:mm:ss": HEAD + "op,0:00:00,0:01:30.5,Préparation\nop,00:01:30.500,1:02:03,Calot\n",
    "as a player shows them": HEAD + "op,0:00,1:30.5,Préparation\nop,1:30.5,1:02:03,Calot\n",
    "units in cells": HEAD + "op,0 s,1m30.5s,Préparation\nop,90.5 sec,1 h 2 min 3 s,Calot\n",
    "milliseconds": "video,start_ms,end_ms,phase\nop,0,90500,Préparation\nop,90500,3723000,Calot\n",
    "row of units": HEAD + ",ms,[ms],\nop,0,90500,Préparation\nop,90500,3723000,Calot\n",
    "durations": "video,start,duration,phase\nop,0,90.5,Préparation\nop,90.5,3632.5,Calot\n",
    "starts only": "video,start,phase\nop,0,Préparation\nOP.mp4,90.5,Calot\nop,3723,End\n",
    "frames and their rate": "video,start frame,end frame,phase,fps\nop,0,181,Préparation,2\nop,181,7446,Calot,2\n",
    "last frame included": "video,start frame,end frame,phase,fps\nop,0,180,Préparation,2\nop,181,7445,Calot,2\n",
    "seconds beside frames": "caseId,phase,frame,endFrame,sec,endSec\n"
    "op,Préparation,1,2,0,90.5\nop,Calot,3,4,90.5,3723\n",
    "ids beside names": "video,start,end,phase_id,phase\nop,0,90.5,0,Préparation\nop,90.5,3723,1,Calot\n",
}

REFUSED = {
    "": "is empty",
    HEAD: "no labelled rows",
    "op,0,10,A,Smith\n": "has no header",
    "0,10,A\n10,soon,B\n20,30,A\n": "row 2: end 'soon' is not a time",
    "od,do,faza\n0,10,A\n10,20,B\n": "has no header",
    "0,250,1\n": "has no header.*give --unit or --rate",
    "start,end,phase,video offset\n0,10,A,0\n10,20,B,600\n": "row 3: video offset '600' may change what the times mean",
    "start,end,phase,unit\n0,10,A,min\n": "row 2: unit 'min' may change.*--unit",
    "part,start,end,phase\n2,0,10,A\n": "row 2: counts from part 2. Give the video",
    "part,start,phase\n1,0,A\n": "each row needs an `end`",
    "time,phase\n50,B\n10,A\n": "row 3 comes before the row above it.*`moment`.*`start`",
    "video,start,Schluss,phase\nop,0,10,A\nop,30,40,B\n": "no column `end`, but column 3 looks like one",
    "0,A\n120,B\n": "no header to say what its times are in",
    HEAD + "op,0,10,\n": "the column 'phase' is empty",
    "start,end,phase\n0,10,A\n" + HEAD + "op,10,20,B\n": "rows 1 and 3 are different headers",
    "video,end,phase\nop,10,A\n": "no column `start`",
    "video,start,end,Schritt\nop,0,10,A\n": "no column `phase`.*--tier",
    "video,start,end,phase,Phase\nop,0,10,A,B\n": "columns 4 .* and 5 .* could both be the phase",
    HEAD + "op,0,10,A\nop,10,,B\n": "row 3: end is empty",
    HEAD + "op,0,nan,A\n": "row 2: end 'nan' is not a time",
    HEAD + "op,-5,10,A\n": "row 2: start '-5' is not a time",
    HEAD + "op,0,1:75:00,A\n": "row 2: end '1:75:00' is not a time",
    HEAD + "op,20,10,A\n": "row 2: ends at 10, before it starts at 20",
    HEAD + "op,0,5,10,5,A\n": "row 2: has more cells than the header",
    HEAD + 'op,0,10,"A\nop,10,20,B\n': "row 2: a quotation mark",
    HEAD + 'op,0,"1,234",A\n': "row 2: end '1,234' could be 1234 or about 1",
    "video;start;end;phase\nop;0;1.234;A\n": "row 2: end '1.234' could be 1234 or about 1",
    HEAD + "op,0:00,12:30,A\n": "--unit mm:ss or --unit hh:mm",
    HEAD + "op,0:00,12:30,A\nop,12:30,25:10:00,B\n": "takes 25:10 for 25:10:00",
    HEAD + "op,0,0.003472222,A\n": "--unit days",
    HEAD + "op,0,00:00:10:12,A\n": "count of frames.*--rate",
    HEAD + "op,0,3600000,A\n": "past the 48 hours",
    "video,start_frame,end_frame,phase\nop,0,250,A\n": "no frame rate.*--rate",
    "video,start,phase\nop,0,A\nop,10,B\n": "row 3: 'B' lasts to the end of op, whose length is not known",
    "video,start,phase\nop,0,A\nop,0,B\n": "rows 2 and 3 start at the same time",
    "video,start,end,phase,confidence\nop,0,10,A,high\n": "row 2: confidence 'high' is not between 0 and 1",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_table_reads_as_the_clean_one(read, content):
    assert read(content) == TRUTH


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_what_is_unclear_is_named(read, content, message):
    with pytest.raises(AlfSurgError, match=f"labels.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("cell", "options", "seconds"),
    [
        ("12:30", {"unit": "mm:ss"}, 750),
        ("12:30", {"unit": "hh:mm"}, 45000),
        ("12:30:00", {"unit": "mm:ss"}, 750),
        ("25:10", {}, 1510),
        ("2.5", {"unit": "min"}, 150),
        ("0.03125", {"unit": "days"}, 2700),
        ("250", {"unit": "frames", "rate": 25}, 10),
        ("00:00:10:12", {"rate": 24}, 10.5),
    ],
)
def test_the_user_settles_a_unit(read, cell, options, seconds):
    assert read(HEAD + f"op,0,{cell},A\n", **options) == [("op", 0, seconds, "A")]


def test_the_video_settles_minutes_or_hours(read):
    assert read(HEAD + "op,0:00,12:30,A\n", [recording("op", 800)]) == [("op", 0, 750, "A")]
    with pytest.raises(AlfSurgError, match="--unit mm:ss"):
        read(HEAD + "op,0:00,0:10,A\n", [recording("op", 800)])


def test_the_last_start_lasts_to_the_end_of_the_video_and_the_first_leaves_a_gap(read):
    content = "VideoID;FrameNo;Phase\n7;250;A\n7;500;\n7;750;B\n"
    assert read(content, [recording("007", 60)]) == [("007", 10, 20, "A"), ("007", 30, 60, "B")]


def test_starts_out_of_order_are_pointed_out(read):
    with pytest.warns(AlfSurgWarning, match="row 3 starts before the row above"):
        found = read("video,start,phase\nop,20,B\nop,5,A\n", [recording("op", 60)])
    assert found == [("op", 5, 20, "A"), ("op", 20, 60, "B")]


def test_a_row_with_no_phase_stays_unlabeled(read):
    with pytest.warns(AlfSurgWarning, match="no phase in row 2"):
        assert read(HEAD + "op,0,10,\nop,10,20,B\n") == [("op", 10, 20, "B")]


def test_the_user_names_the_phase_column(read):
    content = "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - ss.msec\tmine\n00:00:01.500\t1.5\t4.0\tA\n"
    assert read(content, name="op.txt", tier="mine") == [("op", 1.5, 4, "A")]


@pytest.mark.parametrize(("name", "encoding"), [("Řez", "cp1250"), ("Разрез", "cp1251"), ("切開", "cp932")])
def test_an_encoding_is_given_or_the_one_taken_is_named(read, recwarn, name, encoding):
    content = HEAD + f"op,0,10,{name}\n"
    assert (
        read(content.encode(encoding), encoding=encoding) == read(content, encoding=encoding) == [("op", 0, 10, name)]
    )
    assert not recwarn
    with pytest.warns(AlfSurgWarning, match="read as windows-1252.*--encoding"):
        assert read(CLEAN.encode("cp1252")) == TRUTH


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        '0,75,Port placement\n75,600,"Clip, cut"\n',
        "0.000000\t75.000000\tPort placement\n75.000000\t600.000000\tClip, cut\n",
        "0:00 Port placement\n1:15 Clip, cut\n",
        "Chapters\n\n00:00:00 - Port placement\n00:01:15 \u2013 Clip, cut\n",
        "- [0:00-1:15] Port placement\n- [1:15 - 10:00] Clip, cut\n",
        "CHAPTER01=00:00:00.000\nCHAPTER01NAME=Port placement\nCHAPTER02=00:01:15.000\nCHAPTER02NAME=Clip, cut\n",
    ],
)
def test_cut_lists_and_chapter_lists(read, content):
    found = read(content, [recording("op3")], name="op3.txt")
    assert found == [("op3", 0, 75, "Port placement"), ("op3", 75, 600, "Clip, cut")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("header", "row"),
    [("video,moment,phase", "op,{0},{1}"), ("video,time,phase", "op,{0},{1}"), (HEAD, "op,{0},{0},{1}")],
)
def test_single_moments_last_a_second_or_until_the_next(read, header, row):
    moments = [(300, "B"), (12, "A"), (80, "A"), (80.5, "B"), (599.5, "B")]
    content = "\n".join([header, *(row.format(*each) for each in moments)])
    spans = [(12, 13, "A"), (80, 80.5, "A"), (80.5, 81.5, "B"), (300, 301, "B"), (599.5, 600, "B")]
    assert read(content, [recording("op")]) == [("op", *span) for span in spans]


def test_moments_a_minute_apart_say_nothing_of_the_time_between(read):
    found = read("time,phase\n0,A\n60,A\n120,A\n180,B\n", name="op.csv")
    assert [row[1:3] for row in found] == [(0, 1), (60, 61), (120, 121), (180, 181)]


def frames(phases, first=0, step=1):
    return "".join(f"{first + step * index}\t{phase}\n" for index, phase in enumerate(phases) if phase != " ")


def test_a_row_a_frame_takes_the_rate_of_its_video(read):
    content = "Frame\tPhase\n" + frames("A" * 50 + "B" * 51)
    found = read(content, [recording("video01", 4)], name="video01-phase.txt")
    assert found == [("video01", 0, 2, "A"), ("video01", 2, 4, "B")]


def test_a_row_a_second_is_not_counted_at_the_videos_rate(read):
    content = "Frame\tPhase\n" + frames("AAABBB", first=1)
    with pytest.raises(AlfSurgError, match=r"cover only 0.24 s of 6 s.*--rate"):
        read(content, [recording("01", 6)], name="label_01.txt")
    assert read(content, [recording("01", 6)], name="label_01.txt", rate=1) == [("01", 0, 3, "A"), ("01", 3, 6, "B")]


def test_a_missing_frame_stays_unlabeled_in_a_file_with_no_header(read):
    found = read(frames("000 0111", step=25), name="video41-phase.txt", rate=25)
    assert found == [("video41", 0, 3, "0"), ("video41", 4, 5, "0"), ("video41", 5, 8, "1")]


def test_pictures_name_their_video_and_frame(read):
    content = "path,label\n" + "".join(f"video01_{frame}.png,{phase}\n" for frame, phase in enumerate("AAABB"))
    assert read(content, rate=1) == [("video01", 0, 3, "A"), ("video01", 3, 5, "B")]


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_excel_time_cells_under_a_title_on_a_later_sheet(read):
    table = [
        ["Phases"],
        [],
        [None, "Video", "Start", "End", "Phase"],
        [None, "op", dt.time(0), dt.time(0, 1, 30, 500_000), "Préparation"],
        [None, "op", 90.5, dt.timedelta(seconds=3723), "Calot"],
    ]
    assert read(workbook(notes=[["Read me"]], labels=table), name="labels.xlsx") == TRUTH


def test_a_merged_cell_holds_for_all_its_rows(read):
    table = [
        ["Phase", "Step", "Start", "End"],
        ["A", "x", 0, 5],
        [None, "y", 5, 9],
        [None, "z", 9, 12],
        ["B", "x", 12, 20],
    ]
    with pytest.warns(AlfSurgWarning, match="no phase in row 4"):
        assert read(workbook(["A2:A3"], labels=table), name="op.xlsx") == [("op", 0, 9, "A"), ("op", 12, 20, "B")]


def test_a_sheet_an_operation(read):
    book = workbook(op1=[["start", "end", "phase"], [0, 1.125, "A"]], op2=[["start", "end", "phase"], [5, 9, "B"]])
    assert read(book, name="labels.xlsx") == [("op1", 0, 1.125, "A"), ("op2", 5, 9, "B")]
    assert read(book, name="labels.xlsx", observation="op2") == [("op2", 5, 9, "B")]


def test_a_date_is_no_time(read):
    book = workbook(labels=[["start", "end", "phase"], [0, dt.datetime(2024, 1, 2, 8, 30), "A"]])
    with pytest.raises(AlfSurgError, match="row 2: end '2024-01-02 08:30:00' is not a time"):
        read(book, name="labels.xlsx")
