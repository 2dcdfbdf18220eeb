"""Merger trees by their definition, in plain Python."""

from collections import Counter, defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def winners(voters, others, ranked):
    """For each list of members in `voters`, the list in `others` that it votes for, or -1."""
    owner = {member: halo for halo, members in enumerate(others) for member in members}
    chosen = []
    for members in voters:
        votes = Counter()
        for rank, member in enumerate(members[:16] if ranked else members):
            if member in owner:
                votes[owner[member]] += 1 / (1 + rank**0.5) if ranked else 1
        chosen.append(min(votes, key=lambda halo: (-votes[halo], halo), default=-1))
    return chosen


def chains(chosen, count):
    """The first that chose each of `count` haloes, and for each that chose, the next with the same choice."""
    first, following = [-1] * count, [-1] * len(chosen)
    for halo, choice in reversed(list(enumerate(chosen))):
        if choice >= 0:
            following[halo], first[choice] = first[choice], halo
    return first, following


def link(snapshots, ranked):
    """For each snapshot, each pointer as (the step to the snapshot that it points into, numbers there)."""
    members = [[], *(snapshot["members"] for snapshot in snapshots), []]
    links, branches = [], []
    for before, now, after, snapshot in zip(members, members[1:], members[2:], snapshots, strict=False):
        descendants, progenitors = winners(now, after, ranked), winners(now, before, ranked)
        arrivals = winners(before, now, ranked)
        main = [-1] * len(now)
        for halo, choice in enumerate(arrivals):
            if choice >= 0 and (main[choice] < 0 or branches[halo] > branches[main[choice]]):
                main[choice] = halo
        branches = [len(own) + (branches[halo] if halo >= 0 else 0) for own, halo in zip(now, main, strict=True)]
        groups = list(snapshot["groups"])
        first_in_group, next_in_group = chains(groups, max(groups, default=-1) + 1)
        links.append({
            "Descendant": (1, descendants),
            "FirstDescendant": (1, chains(winners(after, now, ranked), len(now))[0]),
            "NextProgenitor": (0, chains(descendants, len(after))[1]),
            "Progenitor": (-1, progenitors),
            "FirstProgenitor": (-1, chains(arrivals, len(now))[0]),
            "NextDescendant": (0, chains(progenitors, len(before))[1]),
            "MainProgenitor": (-1, main),
            "FirstHaloInFOFgroup": (0, [first_in_group[group] for group in groups]),
            "NextHaloInFOFgroup": (0, next_in_group),
        })  # fmt: skip
    return links


def trees(snapshots, ranked=True):
    """The columns of /TreeHalos that hold no property. Each snapshot gives its haloes' `members` and `groups`.

    `ranked` says that the members are listed most bound first, as those of subhaloes are.
    """
    links = link(snapshots, ranked)
    haloes = [(s, n) for s in reversed(range(len(snapshots))) for n in range(len(snapshots[s]["members"]))]
    number = {halo: i for i, halo in enumerate(haloes)}
    edges, sharing = [], defaultdict(list)
    for i, (s, n) in enumerate(haloes):
        edges += [(i, number[s + step, to[n]]) for step, to in links[s].values() if to[n] >= 0]
        if ranked:
            sharing[snapshots[s]["members"][n][0]].append(i)
    edges += [(same[0], other) for same in sharing.values() for other in same]
    graph = coo_array((np.ones(len(edges)), tuple(np.transpose(edges))), shape=(len(haloes),) * 2)
    by_tree = defaultdict(list)
    for halo, label in zip(haloes, connected_components(graph, directed=False)[1], strict=True):
        by_tree[label].append(halo)

    columns = defaultdict(list)
    for tree, rows in enumerate(by_tree.values()):
        index = {halo: i for i, halo in enumerate(rows)}
        for s, n in rows:
            row = {"TreeID": tree, "TreeIndex": index[s, n], "SnapNum": s, "SubhaloNr": n}
            row["GroupNr"] = snapshots[s]["groups"][n]
            row |= {f"Tree{name}": index.get((s + step, to[n]), -1) for name, (step, to) in links[s].items()}
            for name, value in row.items():
                columns[name].append(value)
    return columns
