package datajob

import (
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/selector"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// maxSearches bounds the passes over the inventory that one job costs.
const maxSearches = 100

var (
	picksDevice = regexp.MustCompile(`(ManagedElement|MeContext)\[\s*(id\s*=|contains\(id,)`)
	searchesIDs = regexp.MustCompile(`(ManagedElement|MeContext)\[\s*contains\(id,\s*"([^"]*)"\)\s*]`)
)

// Selectors are those of a job that reads, by where each would go.
type Selectors struct {
	// Broadcast name no device, and are for every plugin.
	Broadcast []string `json:"broadcastSelectors"`
	// ByPlugin has them by plugin, and then by plugin#producer.
	ByPlugin map[string]map[string][]string `json:"dmiSelectors"`
	NotReady []string                       `json:"notReadySelectors"`
	Unknown  []string                       `json:"errorSelectors"`
}

// Finder looks handles up by their alternate ids.
type Finder struct {
	// Holder has the longest that is a prefix of a name, and Containing those that hold a text.
	Holder     func(name string) *inventory.Handle
	Containing func(text string) ([]*inventory.Handle, error)
}

// Classify sorts the selectors in a text.
func Classify(text string, maxSelectors int, find Finder) (Selectors, error) {
	sorted := Selectors{[]string{}, map[string]map[string][]string{}, []string{}, []string{}}
	selectors, searches := selector.Split(text), 0
	if len(selectors) > maxSelectors {
		return sorted, problem.TooLarge("The data job has too many selectors", "It takes at most %d (NCMP_MAX_TARGETS).", maxSelectors)
	}
	for _, s := range selectors {
		var handles []*inventory.Handle
		switch search, objects := searchesIDs.FindStringSubmatch(s), selector.Objects(s); {
		case strings.Contains(s, "//") || !picksDevice.MatchString(s):
			sorted.Broadcast = append(sorted.Broadcast, s)
			continue
		case search != nil:
			if searches++; searches > maxSearches {
				return sorted, problem.TooLarge("The data job has too many selectors with contains()", "It takes at most %d.", maxSearches)
			}
			var err error
			if handles, err = find.Containing(search[1] + "=" + search[2]); err != nil {
				return sorted, err
			}
		case len(objects) > 0:
			if h := find.Holder(objects[len(objects)-1].Name); h != nil {
				handles = append(handles, h)
			}
		}
		sorted.add(s, handles)
	}
	return sorted, nil
}

// add lists a selector once in each place, however many handles it has there.
func (s *Selectors) add(text string, handles []*inventory.Handle) {
	once := func(list []string) []string {
		if slices.Contains(list[max(0, len(list)-1):], text) {
			return list
		}
		return append(list, text)
	}
	if len(handles) == 0 {
		s.Unknown = append(s.Unknown, text)
	}
	for _, h := range handles {
		if h.State != inventory.Ready {
			s.NotReady = once(s.NotReady)
			continue
		}
		p := h.ReadProducer()
		if s.ByPlugin[p.Plugin] == nil {
			s.ByPlugin[p.Plugin] = map[string][]string{}
		}
		key := p.Plugin + "#" + p.ID
		s.ByPlugin[p.Plugin][key] = once(s.ByPlugin[p.Plugin][key])
	}
}
