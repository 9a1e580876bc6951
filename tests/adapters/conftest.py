import pytest

from adapters.files.campaign import read_campaign
from adapters.files.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        campaign = read_campaign(paths, ReadOptions(**options))
        for account in campaign.accounts:
            assert account.rows == account.used + account.set_aside.total
        return campaign

    return read
