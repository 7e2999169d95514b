package onap

import (
	"iter"

	"example.com/ncmp/internal/transfer"
)

// pageBytes stays well below the gateway's default limit on a body, however much JSON adds.
const pageBytes = 4 << 20

// ModulePages shares the modules out among calls.
func (in *Installation) ModulePages() iter.Seq[transfer.Modules] {
	return func(yield func(transfer.Modules) bool) {
		for rest := in.Modules; len(rest) > 0; {
			count := 0
			for size := 0; count < min(len(rest), transfer.MaxEntries) && size < pageBytes; count++ {
				size += len(rest[count].Text)
			}
			if !yield(transfer.Modules{Modules: rest[:count]}) {
				return
			}
			rest = rest[count:]
		}
	}
}

// HandlePages does so for the handles. Each page has the module sets that it needs.
func (in *Installation) HandlePages() iter.Seq[transfer.Handles] {
	return func(yield func(transfer.Handles) bool) {
		for rest := in.Handles; len(rest) > 0; {
			var page transfer.Handles
			places := map[int]*int{}
			for size := 0; len(rest) > 0 && len(page.Handles) < transfer.MaxEntries && size < pageBytes; rest = rest[1:] {
				h := rest[0]
				if set := h.ModuleSet; set != nil {
					if places[*set] == nil {
						const moduleBytes = 80
						places[*set], page.ModuleSets = new(len(page.ModuleSets)), append(page.ModuleSets, in.ModuleSets[*set])
						size += moduleBytes * len(in.ModuleSets[*set])
					}
					h.ModuleSet = places[*set]
				}
				page.Handles, size = append(page.Handles, h), size+sizeOf(h)
			}
			if !yield(page) {
				return
			}
		}
	}
}

func sizeOf(h transfer.Handle) int {
	const overhead = 400
	size := overhead + len(h.ID) + len(h.AlternateID) + len(h.LockDetails)
	for _, properties := range []map[string]string{h.Public, h.Private} {
		for name, value := range properties {
			size += len(name) + len(value)
		}
	}
	return size
}
