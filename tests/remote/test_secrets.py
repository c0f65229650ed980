import base64

import pytest

from planner.model.secrets import Masker, is_plain_sdist_url, refuse_secrets

SECRETS = [
    "https://me:hunter2@example.invalid/simple",
    "https://hunter2@example.invalid/project.git",
    "planner @ git+https://me:hunter2@example.invalid/planner.git@v1",
    "https://me:hun/hunter2@example.invalid/x",
    "https://me:/hunter2@example.invalid/x",
    "https://me:12/hunter2@example.invalid/x",
    "https://me:a#b?hunter2@localhost/x",
    "https://me:a@hunter2@example.invalid/x",
    "ssh://git:hunter2@example.invalid/x",
    "socks5://:hunter2@example.invalid:1080",
    "https://example.invalid/a.tar.gz?token=hunter2",
    "https://example.invalid/a.tar.gz?sha=1&private_token=hunter2&x=1",
    "https://example.invalid/a.tar.gz?X-Amz-Signature=hunter2",
    "https://example.invalid/t/ab-hunter2-0123-4567-89ab/channel",
    "--extra-index-url HTTPS://me:hunter2@example.invalid --no-deps",
]
HARMLESS = [
    "git+https://example.invalid/planner.git@v1",
    "git+https://example.invalid:8443/planner.git@release/1.x",
    "git+https://gitlab:8443/planner.git@v1.2",
    "git+https://[::1]:8443/planner.git@main",
    "git+ssh://git@example.invalid:22/planner.git@main",
    "git@example.invalid:team/planner.git",
    "docker://ubuntu:24.04@sha256:0123",
    "https://example.invalid/pool/t/torch-scatter-sources/a.tar.gz?sha=1&tokenizer=bpe",
    "file:///srv/me@work/whl",
    "see https://example.invalid:8443 or write to me@example.invalid",
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_refused_and_masked(text):
    with pytest.raises(ValueError, match="credentials") as error:
        refuse_secrets(text, shell=True)
    assert "hunter2" not in str(error.value)
    shown = Masker({})(text)
    assert "hunter2" not in shown and ("example.invalid" in shown or "localhost" in shown)


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_is_left_alone(text):
    assert refuse_secrets(text) == Masker({})(text) == text


@pytest.mark.parametrize("url", ["https://me:$TOKEN@example.invalid/x", "https://example.invalid/?token=${TOKEN}"])
def test_only_a_shell_command_may_name_a_variable(url):
    assert refuse_secrets(f'curl "{url}"', shell=True)
    with pytest.raises(ValueError, match="credentials"):
        refuse_secrets(url)


def test_the_secrets_of_the_environment_are_masked_in_each_spelling():
    env = {
        "PLAN_TORCH_USERNAME": "me",
        "PLAN_TORCH_PASSWORD": "a/b c\n",
        "PLAN_INDEX_USERNAME": "lone-token",
        "PIP_EXTRA_INDEX_URL": "https://one.invalid https://you:x%40y@two.invalid",
        "AWS_SECRET_ACCESS_KEY": "key+1",
    }
    words = ["a/b c", "a%2Fb%20c", base64.b64encode(b"me:a/b c").decode(), "lone-token", "x@y", "key+1", "more"]
    assert Masker(env, ["more"])(", ".join(["me", *words])) == ", ".join(["me", *["***"] * len(words)])


@pytest.mark.parametrize(
    "table",
    [
        '[ci]\nplanner = "rocm-planner @ git+{url}"',
        '[index]\nurl = "{url}"',
        '[index]\nupload = "{url}"',
        '[conda]\nchannels = ["{url}"]',
        '[packages.other]\ngit = "{url}"\nref = "v1"',
        '[packages.other]\nversion = "1"\nenv = {{ PIP_EXTRA_INDEX_URL = "{url}" }}',
        '[packages.other]\nversion = "1"\nbuild-requires = ["tool @ {url}"]',
        '[packages.other]\nversion = "1"\ntest = "curl {url}"',
    ],
)
@pytest.mark.parametrize("url", ["https://me:a/hunter2@example.invalid/x", "https://example.invalid/x?token=hunter2"])
def test_no_key_of_a_matrix_takes_a_secret(write, cli, tmp_path, table, url):
    write(f'[packages.saxpy]\npath = "saxpy"\n{table.format(url=url)}')
    result = cli("render")
    assert result.code == 2 and "credentials" in result.err and "hunter2" not in result.err
    assert not (tmp_path / "recipes").exists()


def test_a_token_in_the_path_of_pips_index_is_masked():
    url = "https://dl.example.invalid/Xq7hunter2Lm0aZ4/our-own-organisation/python/simple/"
    assert Masker({"PIP_INDEX_URL": url})(f"{url}x/") == f"{url}x/".replace("Xq7hunter2Lm0aZ4", "***")


@pytest.mark.parametrize(
    ("path", "is_plain"),
    [
        (f"packages/0a/1b/{'c' * 60}/my_ext-1.0.tar.gz", True),
        ("packages/source/m/my-ext/my_ext-1.0.tar.gz", True),
        ("simple/my-ext/My.Ext-1.0.zip", True),
        ("hunter2/simple/my-ext/my_ext-1.0.tar.gz", False),
        ("packages/hunter2/my_ext-1.0.tar.gz", False),
        ("packages/my_ext-1.0.tar.gz?hunter2", False),
    ],
)
def test_only_the_usual_addresses_of_sdists_are_written_down(path, is_plain):
    assert is_plain_sdist_url(f"https://example.invalid/{path}") == is_plain
