"""A cluster's URL that lists several nodes."""

import pytest
import redis

from tests.servers import RedisCluster, RedisServer, free_port, wait_for


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """A primary that has died, and then the nodes of its cluster, in which a replica has taken over."""
    folder = tmp_path_factory.mktemp("cluster")
    options = ("--cluster-enabled", "yes", "--cluster-port", free_port())
    with RedisCluster(folder) as cluster, RedisServer(folder / "replica", *options) as replica:
        dead, *others = cluster.nodes
        nodes = [replica, *others]
        heir, *peers = clients = [redis.Redis("127.0.0.1", node.port) for node in nodes]
        with redis.Redis("127.0.0.1", dead.port) as primary:
            primary.execute_command("CLUSTER", "MEET", "127.0.0.1", replica.port, options[-1])
            id = primary.execute_command("CLUSTER", "MYID")
        wait_for(lambda: all(known(client).count(b" connected") == 4 for client in clients))
        wait_for(lambda: id in known(heir) and b"state:ok" in heir.execute_command("CLUSTER", "INFO"))
        heir.execute_command("CLUSTER", "REPLICATE", id)
        dead.kill()
        heir.execute_command("CLUSTER", "FAILOVER", "TAKEOVER")
        wait_for(lambda: all(str(dead.port) not in slots(peer) for peer in peers))
        for client in clients:
            client.close()
        yield [f"127.0.0.1:{node.port}" for node in (dead, *nodes)]


def known(client):
    return client.execute_command("CLUSTER", "NODES")


def slots(client):
    return [str(primary[1]) for _, _, primary, *_ in client.execute_command("CLUSTER", "SLOTS")]


@pytest.mark.parametrize("form", ["redis://{0},{1}", "redis://{0}, {2}, {3}/0", "redis://{0},redis://{2}"])
def test_a_process_starts_while_the_first_node_is_down(backtalk, hosts, form):
    cluster = {"BACKTALK_REDIS_URL": form.format(*hosts), "BACKTALK_REDIS_CLUSTER": "true"}
    backtalk("import", "-", stdin="the quick brown fox\n", **cluster)
    assert backtalk("say", **cluster).stdout == "the quick brown fox\n"


@pytest.mark.parametrize("form", ["redis://:hunter2@{0},{1}", "redis://:hunter2@{0},redis://:hunter2@{1}"])
def test_if_all_are_down_they_are_named_without_the_password(backtalk, form):
    one, other = (f"127.0.0.1:{free_port()}" for _ in range(2))
    url = form.format(one, other)
    done = backtalk("stats", check=False, BACKTALK_REDIS_URL=url, BACKTALK_REDIS_CLUSTER="true")
    assert f"redis://{one},{other} cannot be reached" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_list_of_servers_needs_the_cluster_setting(backtalk):
    url = f"redis://127.0.0.1:{free_port()},127.0.0.1:{free_port()}"
    assert "BACKTALK_REDIS_CLUSTER=true" in backtalk("stats", check=False, BACKTALK_REDIS_URL=url).stderr
