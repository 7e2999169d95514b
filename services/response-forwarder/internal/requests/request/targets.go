package request

import (
	"errors"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/ncmp/pkg/events"
)

// Targets is a list that never changes. Millions may be open, so it packs them into a fraction
// of the memory of a []Target, and without pointers for the garbage collector to follow.
type Targets struct {
	operations []int32
	// The target at a position has the fields from firstFields[position] up to the next target's first.
	firstFields []uint32
	// A field is text[bounds[field]:bounds[field+1]].
	bounds []uint32
	text   string
}

// The order of a target's fields. Empty ones at the end are left out.
const (
	nameField = iota
	unnamedAlternateIDField
	refusalField
	notReadyIDField
	firstReferenceField
)

func packTargets(expected int, targets iter.Seq[Target]) Targets {
	packed := Targets{operations: make([]int32, 0, expected), firstFields: make([]uint32, 1, expected+1), bounds: make([]uint32, 1, expected+1)}
	var text strings.Builder
	fields := make([]string, 0, firstReferenceField+1)
	for t := range targets {
		fields = append(append(fields[:0], t.Name, t.UnnamedAlternateID, string(t.Refusal), t.NotReadyID), t.References...)
		for len(t.References) == 0 && len(fields) > 1 && fields[len(fields)-1] == "" {
			fields = fields[:len(fields)-1]
		}
		for _, field := range fields {
			text.WriteString(field)
			packed.bounds = append(packed.bounds, uint32(text.Len()))
		}
		packed.operations, packed.firstFields = append(packed.operations, int32(t.Operation)), append(packed.firstFields, uint32(len(packed.bounds)-1))
	}
	packed.text = text.String()
	return packed
}

// Len counts a target once, however often the client named it.
func (ts *Targets) Len() int {
	return len(ts.operations)
}

// At returns the target at a position.
func (ts *Targets) At(position int) Target {
	t := Target{
		Operation: ts.Operation(position), Name: ts.Name(position), Refusal: ts.Refusal(position),
		NotReadyID: ts.field(position, notReadyIDField), UnnamedAlternateID: ts.field(position, unnamedAlternateIDField),
	}
	for i := firstReferenceField; i < ts.fieldCount(position); i++ {
		t.References = append(t.References, ts.field(position, i))
	}
	return t
}

// All yields each position and its target.
func (ts *Targets) All() iter.Seq2[int, Target] {
	return func(yield func(int, Target) bool) {
		for position := range ts.Len() {
			if !yield(position, ts.At(position)) {
				return
			}
		}
	}
}

// Operation is At(position).Operation.
func (ts *Targets) Operation(position int) int {
	return int(ts.operations[position])
}

// Name is At(position).Name.
func (ts *Targets) Name(position int) string {
	return ts.field(position, nameField)
}

// Refusal is At(position).Refusal.
func (ts *Targets) Refusal(position int) events.Code {
	return events.Code(ts.field(position, refusalField))
}

// Mentions is how often the client named a target, and so how often its result lists it.
func (ts *Targets) Mentions(position int) int {
	return max(1, ts.fieldCount(position)-firstReferenceField)
}

// Reference is how the client named a target at one of its mentions.
func (ts *Targets) Reference(position, mention int) string {
	if ts.fieldCount(position) <= firstReferenceField {
		return ts.Name(position)
	}
	return ts.field(position, firstReferenceField+mention)
}

// HandleID is empty for a target that names no handle.
func (ts *Targets) HandleID(position int) string {
	if ts.Refusal(position) != "" {
		return ts.field(position, notReadyIDField)
	}
	return ts.Name(position)
}

func (ts *Targets) fieldCount(position int) int {
	return int(ts.firstFields[position+1] - ts.firstFields[position])
}

func (ts *Targets) field(position, number int) string {
	if number >= ts.fieldCount(position) {
		return ""
	}
	field := int(ts.firstFields[position]) + number
	return ts.text[ts.bounds[field]:ts.bounds[field+1]]
}

// MarshalJSONTo writes an array of Target.
func (ts *Targets) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var target Target
	for _, target = range ts.All() {
		if err := json.MarshalEncode(encoder, &target); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// UnmarshalJSONFrom reads an array of Target.
func (ts *Targets) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	start, err := decoder.ReadToken()
	if err != nil || start.Kind() != '[' {
		return errors.Join(err, errors.New("the targets are not an array"))
	}
	*ts = packTargets(0, func(yield func(Target) bool) {
		var target Target
		for decoder.PeekKind() != ']' {
			target = Target{}
			if err = json.UnmarshalDecode(decoder, &target); err != nil || !yield(target) {
				return
			}
		}
		_, err = decoder.ReadToken()
	})
	return err
}
