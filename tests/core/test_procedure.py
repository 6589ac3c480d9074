import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from alf_surg import AlfSurgError, Procedure
from alf_surg.core.procedure import BUILT_IN, Phase, name_key


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_texts_follow_the_papers_rules(name):
    procedure = Procedure.load(name)
    assert procedure.ordered and "model-written" in procedure.written_by
    for phase in procedure.phases:
        assert 2 <= len(phase.atoms) <= 4
        assert all(len(atom.split()) < 20 for atom in phase.atoms)
        assert phase.description.count(".") == 1


def test_names_bind_whatever_their_case_and_spacing():
    procedure = Procedure.load("Cholecystectomy")
    assert procedure.find(" calot triangle_DISSECTION") == "CalotTriangleDissection"
    assert procedure.find("clipping and cutting") == "ClippingCutting"
    assert procedure.find("Preperation") is None
    assert procedure.nearest("Preperation") == "Preparation"


def test_a_phase_without_texts_has_its_name_for_both():
    (phase,) = Procedure.from_names(["Port placement", "port_placement"]).phases
    assert (phase.text, phase.actions) == ("Port placement", ("Port placement",))


def test_a_file_is_read_as_typed(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "Ordered: yes\r\nPhases:\r\n- Name: No\r\n  aliases:\r\n- name: 1.10\r\n  swaps with: [no]\r\n", "utf-16"
    )
    procedure = Procedure.load(path)
    assert procedure.ordered and procedure.names == ("No", "1.10")
    assert procedure.phases[1].swaps_with == ("no",)


def test_a_bare_name_is_a_phase_and_one_text_is_a_list_of_one(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("phases:\n- A\n- {name: B, aliases: Bee, atoms: Cut, swaps_with: A}")
    second = Phase(name="B", aliases=("Bee",), atoms=("Cut",), swaps_with=("A",))
    assert Procedure.load(path).phases == (Phase(name="A"), second)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("phases: [{name: A}, {name: A}]", "listed twice"),
        ("phases: [{name: A}, {name: B, aliases: [a]}]", "would mean both"),
        ("phases: [{name: A, swaps_with: [C]}]", "not a phase"),
        ("phases: [{name: A, optinal: true}]", "phases: 1: optinal: not a key"),
        ("phases: A, B", "phases: must be a list"),
        ("phases: [{name: A, atoms: [Hook: cuts]}]", "atoms: 1: must be text"),
        ("format_version: 2\nphases: [{name: A}]", "newer"),
        ("phases: [", "YAML"),
        ("just words", "not a procedure"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(AlfSurgError, match=f"mine.yaml.*{cause}"):
        Procedure.load(path)


@example(names=["x\x85x"])
@given(st.lists(st.text(min_size=1).map(lambda text: f"x{text}x"), min_size=1, max_size=4, unique_by=name_key))
def test_any_names_survive_saving(tmp_path_factory, names):
    procedure = Procedure(phases=tuple(Phase(name=name, atoms=(name, "b")) for name in names))
    procedure.save(path := tmp_path_factory.getbasetemp() / "saved.yaml")
    assert Procedure.load(path).to_dict() == procedure.to_dict()


@pytest.mark.parametrize("typed", ["[2, 8]", "2-8", "2 to 8", "2.0 \N{EN DASH} 8", "4"])
def test_usual_minutes_are_a_range_however_typed(tmp_path, typed):
    (tmp_path / "mine.yaml").write_text(f"phases:\n  - name: Cut\n    minutes: {typed}\n", "utf-8")
    Procedure.load(tmp_path / "mine.yaml").save(tmp_path / "again.yaml")
    (phase,) = Procedure.load(tmp_path / "again.yaml").phases
    assert (phase.minutes, phase.usual_seconds) == ((2, 8), 240)


@pytest.mark.parametrize("typed", [[8, 2], "soon", -1, 0, [1, 2, 3], "nan", [1, "inf"], {"from": 1}])
def test_impossible_minutes_are_refused(typed):
    with pytest.raises(AlfSurgError, match="phases: 1: minutes: must be a range"):
        Procedure.parse({"phases": [{"name": "Cut", "minutes": typed}]}, "mine.yaml")
