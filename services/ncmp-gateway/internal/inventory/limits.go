package inventory

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/ncmp/internal/invisible"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/settings"
)

// maxKeyBytes is the longest text that fits a PostgreSQL index entry, with room to spare.
const maxKeyBytes = 2600

// Limits bound what a handle may hold.
type Limits struct {
	IDBytes          int            `envconfig:"NCMP_MAX_ID_BYTES" default:"255"`
	AlternateIDBytes int            `envconfig:"NCMP_MAX_ALTERNATE_ID_BYTES" default:"2048"`
	PropertyBytes    settings.Bytes `envconfig:"NCMP_MAX_PROPERTY_BYTES" default:"256KiB"`
}

// Validate refuses limits that the database could not keep to.
func (l Limits) Validate() error {
	if max(l.IDBytes, l.AlternateIDBytes) > maxKeyBytes-100 {
		return fmt.Errorf("NCMP_MAX_ID_BYTES and NCMP_MAX_ALTERNATE_ID_BYTES can be at most %d", maxKeyBytes-100)
	}
	return nil
}

// storable tells whether text can be in an indexed column. The database fails a whole query for one that cannot.
func storable(text string) bool {
	return len(text) <= maxKeyBytes && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

// validID is upstream's rule, which it applies too late: only when a handle is read.
func validID(id string) bool {
	return id != "" && !strings.ContainsAny(id, " !\"#$%&'()*+,./:;<=>?@[\\]^`{|}~") && !strings.ContainsFunc(id, unicode.IsControl)
}

func (l Limits) check(h *Handle) *Failure {
	propertyBytes := 0
	for _, properties := range []Properties{h.Public, h.Private} {
		for name, value := range properties.All() {
			propertyBytes += len(name) + len(value)
		}
	}
	switch {
	case !validID(h.ID):
		return fail(h.ID, events.InvalidID)
	case len(h.ID) > l.IDBytes:
		return &Failure{h.ID, events.InvalidID, fmt.Sprintf("the id is over %d bytes (NCMP_MAX_ID_BYTES)", l.IDBytes)}
	case len(h.AlternateID) > l.AlternateIDBytes:
		return &Failure{h.ID, events.InvalidID, fmt.Sprintf("the alternate id is over %d bytes (NCMP_MAX_ALTERNATE_ID_BYTES)", l.AlternateIDBytes)}
	case !storable(h.AlternateID):
		return fail(h.ID, events.InvalidID)
	case !storable(h.wantedTag) || !storable(h.DataProducer):
		return &Failure{h.ID, events.UnknownError, fmt.Sprintf("moduleSetTag and dataProducerIdentifier take at most %d bytes, and no NUL", maxKeyBytes)}
	case propertyBytes > int(l.PropertyBytes):
		return &Failure{h.ID, events.UnknownError, fmt.Sprintf("the properties are over %s (NCMP_MAX_PROPERTY_BYTES)", l.PropertyBytes)}
	}
	return nil
}

// checkNew refuses a new id or alternate id that nobody could type from seeing it. Those that are stored stay usable.
func checkNew(handleID string, references ...string) *Failure {
	for _, reference := range references {
		if found, has := invisible.Find(reference); has {
			return &Failure{handleID, events.InvalidID, fmt.Sprintf("%+.300q has the invisible character %U", reference, found)}
		}
	}
	return nil
}
