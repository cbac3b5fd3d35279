import pytest

from softsense.agent.setup import Setup
from softsense.errors import SoftsenseError
from support.agent import COAL_MODEL

HEAD = '[mqtt]\nurl = "mqtt://127.0.0.1:1"\n'
WELL = '[[model]]\nplugin = "water_cut"\n[model.settings]\noil_viscosity = 1\nwater_viscosity = 1\n'


def setup_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_text(text, encoding=encoding)
    return Setup(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            HEAD + 'client_idd = "x"\n' + COAL_MODEL,
            r"line 3: There is no key 'client_idd' in \[mqtt\]. Did you mean 'client_id'",
        ),
        (HEAD + COAL_MODEL + '[[source]]\ntopik = "a"\n', "line 8: .*Did you mean 'topic'"),
        (HEAD + COAL_MODEL + '[influx]\nurl = "x"\n', "line 7: .*Did you mean 'influxdb'"),
        (
            HEAD + COAL_MODEL + WELL + "rww = 1\n",
            "line 12: water_cut: There is no setting 'rww'. Did you mean 'rw'",
        ),
        (
            HEAD + COAL_MODEL.replace("coal_elements", "coal_element"),
            "line 6: .*Did you mean 'coal_elements'",
        ),
        (HEAD + COAL_MODEL + '[[model]]\nplugin = "coal_elements"\n', "two models are named"),
        (HEAD + COAL_MODEL + '[[model]]\nplugin = "prospect"\n', "softsense train prospect"),
        (HEAD + COAL_MODEL + '[web]\nhost = "0.0.0.0"\n', "line 7: .*needs token"),
        (
            HEAD + COAL_MODEL + '[influxdb]\nurl = "http://h"\nbucket = "b"\nflush_interval = "soon"\n',
            "line 10: .*not a duration",
        ),
        (
            HEAD + 'username = "u"\npassword = "${NO_SUCH_VARIABLE}"\n' + COAL_MODEL,
            "NO_SUCH_VARIABLE is not set",
        ),
        (HEAD + COAL_MODEL.replace("[[source]]", "[source]"), "double brackets"),
        (
            HEAD + COAL_MODEL + '[[alarm]]\nname = "a"\nsignal = "flue_tmp"\nabove = 1',
            "line 9: .*'flue_temp'",
        ),
        (HEAD.replace(" =", "\xa0=") + COAL_MODEL, "line 2.*no-break space"),
        (COAL_MODEL, r"\[mqtt\] is required"),
        ('data_dir = "C:\\Users"\n' + HEAD, "line 1.*single quotes"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, said):
    with pytest.raises(SoftsenseError, match=said):
        setup_of(tmp_path, text)


def test_a_password_in_the_url_is_refused_without_being_shown(tmp_path):
    with pytest.raises(SoftsenseError, match="username") as error:
        setup_of(tmp_path, HEAD.replace("//", "//me:sesame@") + COAL_MODEL)
    assert "sesame" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_paths_and_secrets_are_found_beside_the_file(tmp_path, encoding):
    (tmp_path / "secret").write_text("sesame\n")
    config = setup_of(
        tmp_path, HEAD + 'username = "u"\npassword = "file:secret"\n' + COAL_MODEL, encoding
    ).config
    assert config.data_dir == tmp_path / "state"
    assert config.mqtt.password.get_secret_value() == "sesame"
    assert "sesame" not in repr(config)
