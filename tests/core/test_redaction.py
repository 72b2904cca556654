import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.core.redaction import Redacted, hide, restores, secrets_in
from epic.repair.settings import RepairSettings
from epic.runs.identity import settings_identity

ORDINARY = """
PYTHONPATH=src pytest -q
PYTHONPATH=$PWD/src:$(pwd)/lib /opt/py/bin/python3.11 -W error -m pytest -x tests/test_a.py::test_c[1-2]
pytest -q --doctest-modules --randomly-seed=1 boltons/mathutils.py tests
pytest -xvs -k "parse and not slow" -m 'not network' -p no:cacheprovider -n 4 --tb=short --cov=shop shop
pytest --runslow tests/unit --ignore tests/e2e -o addopts="" -W ignore::DeprecationWarning
DJANGO_SETTINGS_MODULE=shop.settings.test python manage.py test shop.orders --keepdb
python -m unittest discover -s tests -p 'test_*.py'
python -m unittest tests.test_recipes -k more
cd backend && source .venv/bin/activate && pytest -q 2>&1 > /dev/null
uv run --frozen --extra test pytest -q
poetry run coverage run -m pytest
conda run -n science pytest toolz
timeout 600 tox -e py311 -- -x
CI=true NODE_ENV=test npm test -- --runInBand
npm run test:unit
npx vitest run src/cart
node --test test/cart.test.js
go test -race -count=1 -run TestCart ./...
RUST_BACKTRACE=1 cargo test --lib --features serde
mvn -q -Dtest=CartTest test
./gradlew :core:test --tests com.shop.CartTest
javac -J-Xshare:auto -cp lib/junit.jar:. -d out {sources}
java -cp out:lib/junit.jar org.junit.runner.JUnitCore {classes}
make -j4 check
bundle exec rspec spec/models
./run_tests.sh --verbose tests/unit
bash -c "cd app && pytest -q"
PYTEST_ADDOPTS="-x --tb=line" API_TOKEN=$TOKEN KEY=$(cat ~/.key) tox -e py
""".strip().splitlines()
WITH_A_SECRET = """
DBPASS=@ pytest -q
X=@ pytest
export CONN='@' && pytest
env A=1 B="@" pytest
mysql -uroot -p@ < schema.sql && pytest
mysql -u root -p @ shop; pytest
curl -u admin:@ localhost/reset && pytest
curl -H "X-Thing: @" localhost && pytest
redis-cli -a @ flushall | pytest
sshpass -p @ ssh host true
DATABASE_URL=postgres://me:@@localhost/shop pytest
pytest --dsn=postgres://me:@@localhost/shop
pytest --db @ tests
pytest --db=@
pytest --db -@
pytest -o thing=@
PYTEST_ADDOPTS="--db @" pytest
make test DB=@
mvn test -Ddb.word=@
npm test -- @
npm test --db @
uv run --with rich ./seed.sh @
uv run --index-word @ pytest
python seed.py @ && pytest
python -c "import db; db.login('@')"
bash -c 'mysql -p@ && pytest'
echo @ | login && pytest
cat <<< @
A=$(echo @) pytest
PYTHONPATH=$(fetch @) pytest
pytest `fetch @`
pytest # @
A='@ pytest
""".strip().splitlines()


def filled(command, secret):
    return command.replace("@", secret, 1)


@pytest.mark.parametrize("command", ORDINARY)
def test_an_ordinary_command_is_stored_as_it_is(command):
    assert Redacted(command) == command and not secrets_in(command) and Redacted(command).checksum() is None


@pytest.mark.parametrize("command", WITH_A_SECRET)
@pytest.mark.parametrize("secret", ["swordfish", "Tr0ub4dor.3", "wJalrXUtn/K7MDENG+bPx"])
def test_a_secret_is_neither_stored_nor_left_in_the_output(command, secret):
    command = filled(command, secret)
    stored = json.loads(json.dumps(copy.deepcopy(Redacted(command))))
    assert secret not in stored and "[hidden]" in stored
    assert Redacted(stored) == stored and restores(command, stored)
    if "/" not in secret:  # An address would have it encoded.
        assert secret not in hide(f"access denied for {secret}.", secrets_in(command))


@pytest.mark.slow
@given(st.text("ab1-=$'\"\\ ;|()<>#`\n/", max_size=30))
def test_any_text_can_be_redacted(command):
    assert Redacted(command).revealed == command and isinstance(secrets_in(command), list)


def test_the_output_keeps_the_words_that_a_repair_needs():
    command = (
        "URL=postgres://me:sword%21fish@localhost/shop python -c 'import calculator; calculator.check()'"
    )
    said = "calculator.check() failed: postgres at localhost refused sword!fish"
    assert hide(said, secrets_in(command)) == said.replace("sword!fish", "[hidden]")


def test_hidden_arguments_tell_runs_apart_but_a_rotated_secret_does_not():
    def identity(command):
        return settings_identity(RepairSettings.parse({"test": command}))

    assert identity("./check.sh nightly") != identity("./check.sh smoke")
    assert identity("DBPASS=old-one mysql -pold-one") == identity("DBPASS=new-one mysql -pnew-one")
    assert "nightly" not in json.dumps(identity("./check.sh nightly"))
