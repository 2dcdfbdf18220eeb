#include "domain/fof/component_graph.hpp"

#include <limits>

namespace kith {
namespace {

/// Most groups are settled by then, and a shortcut would only cost them another round.
constexpr int kRoundsBeforeShortcuts = 4;

}  // namespace

u32 ComponentGraph::nodeOf(const Component& component) {
  const auto [entry, isNew] = nodeIndices_.try_emplace(u64{component.home} << 32 | component.root, nodes_.size());
  if (isNew) nodes_.push_back({component, entry->second});
  return entry->second;
}

u32 ComponentGraph::leastOf(u32 node) {
  while (nodes_[node].parent != node) node = nodes_[node].parent = nodes_[nodes_[node].parent].parent;
  return node;
}

void ComponentGraph::unite(u32 a, u32 b) {
  a = leastOf(a);
  b = leastOf(b);
  if (nodes_[a].component.label < nodes_[b].component.label) std::swap(a, b);
  nodes_[a].parent = b;
}

ComponentGraph::Watch& ComponentGraph::watchOf(u32 node, u32 rank) {
  u32* index = &nodes_[node].firstWatch;
  if (*index != kNone && watches_[*index].rank != rank) {
    index = &laterWatches_.try_emplace(u64{node} << 32 | rank, kNone).first->second;
  }
  if (*index != kNone) return watches_[*index];
  *index = watches_.size();
  return watches_.emplace_back(Watch{node, rank, std::numeric_limits<i64>::max()});
}

void ComponentGraph::watchIfForeign(u32 node) {
  if (const u32 home = nodes_[node].component.home; home != static_cast<u32>(comm_.rank())) watchOf(node, home);
}

void ComponentGraph::add(std::span<const Link> links) {
  if (nodes_.empty()) {  // the other ranks will tell of about as many components again
    nodes_.reserve(4 * links.size());
    watches_.reserve(2 * links.size());
    nodeIndices_.reserve(4 * links.size());
  }
  for (const Link& link : links) {
    const u32 a = nodeOf(link.a);
    const u32 b = nodeOf(link.b);
    unite(a, b);
    watchIfForeign(a);
    watchIfForeign(b);
  }
}

std::vector<Component> ComponentGraph::resolve() {
  for (int round = 0;; ++round) {
    for (u32 node = 0; round >= kRoundsBeforeShortcuts && node < nodes_.size(); ++node) {
      if (nodes_[node].parent == node) watchIfForeign(node);
    }
    comm::Mail<News> mail;
    for (Watch& watch : watches_) {
      const Component& least = nodes_[leastOf(watch.node)].component;
      if (least.label >= watch.known) continue;
      watch.known = least.label;
      mail[static_cast<int>(watch.rank)].push_back({nodes_[watch.node].component, least});
    }
    i64 anyNews = std::ssize(mail);
    mail = comm_.deliver(mail, {{&anyNews, 1}});
    if (anyNews == 0) break;
    for (const auto& [rank, letter] : mail) {
      for (const News& news : letter) {
        const u32 node = nodeOf(news.about);
        unite(node, nodeOf(news.least));
        Watch& watch = watchOf(node, rank);
        watch.known = lesser(watch.known, news.least.label);
      }
    }
  }

  std::vector<Component> own;
  for (u32 node = 0; node < nodes_.size(); ++node) {
    const Component& component = nodes_[node].component;
    if (component.home != static_cast<u32>(comm_.rank())) continue;
    own.push_back({nodes_[leastOf(node)].component.label, component.home, component.root});
  }
  return own;
}

}  // namespace kith
