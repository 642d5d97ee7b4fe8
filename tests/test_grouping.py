from epith_core.grouping import MOST_IN_A_GROUP, in_groups


def test_groups_keep_the_order_and_a_large_item_is_alone():
    assert list(in_groups([0.5, 0.5, 0.1, 3, 0.2, 0.7], float)) == [[0.5, 0.5], [0.1], [3], [0.2, 0.7]]
    assert [len(group) for group in in_groups(range(MOST_IN_A_GROUP + 1))] == [MOST_IN_A_GROUP, 1]
    assert not list(in_groups([]))
