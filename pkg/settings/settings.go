// Package settings reads NCMP_* environment variables and checks them at start.
package settings

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/kelseyhightower/envconfig"
)

// Load fills sections, a pointer to a struct whose fields are each a struct of
// settings with full variable names in their envconfig tags.
//
// Numbers and durations must be positive, unless tagged zero:"allowed". A text
// tagged oneof:"a b" must be one of those words, and one tagged secret:"true"
// may come from the file that <its name>_FILE names. A section with a
// Validate() error method then checks its fields against each other.
func Load(sections any) error {
	var faults []error
	for _, section := range reflect.ValueOf(sections).Elem().Fields() {
		faults = append(faults, loadSection(section))
	}
	return errors.Join(faults...)
}

func loadSection(section reflect.Value) error {
	target := section.Addr().Interface()
	if err := envconfig.Process("", target); err != nil {
		if parse, ok := errors.AsType[*envconfig.ParseError](err); ok {
			return fmt.Errorf("%s: %w", parse.KeyName, parse.Err)
		}
		return err
	}
	var faults []error
	for field, value := range section.Fields() {
		faults = append(faults, readSecret(field.Tag, value), checkField(field.Tag, value))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	if validator, ok := target.(interface{ Validate() error }); ok {
		return validator.Validate()
	}
	return nil
}

func checkField(tag reflect.StructTag, value reflect.Value) error {
	name := tag.Get("envconfig")
	if choices := strings.Fields(tag.Get("oneof")); len(choices) > 0 && !slices.Contains(choices, value.String()) {
		return fmt.Errorf("%s: %q is not one of %s", name, value.String(), strings.Join(choices, ", "))
	}
	switch {
	case !value.CanInt():
	case value.Int() < 0:
		return fmt.Errorf("%s: %v is negative", name, value)
	case value.Int() == 0 && tag.Get("zero") != "allowed":
		return fmt.Errorf("%s: must be above zero", name)
	}
	return nil
}

// Usage lists the variables of sections with their defaults. A field without a
// default tag shows the value that it holds, so call Usage before Load.
func Usage(w io.Writer, sections any) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, section := range reflect.ValueOf(sections).Elem().Fields() {
		for field, value := range section.Fields() {
			fallback := field.Tag.Get("default")
			if fallback == "" && !value.IsZero() {
				fallback = fmt.Sprint(value)
			}
			rows := field.Tag.Get("envconfig") + "\t" + fallback + "\n"
			if isSecret(field.Tag) {
				rows += field.Tag.Get("envconfig") + fileSuffix + "\t\n"
			}
			if _, err := io.WriteString(table, rows); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

// Bytes is a size, written as 1048576, 32MiB or 1GB.
type Bytes int64

// Decode implements envconfig.Decoder.
func (b *Bytes) Decode(text string) error {
	size, err := humanize.ParseBytes(text)
	// The library drops commas, and would read 1,5MiB as 15MiB.
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return fmt.Errorf("%q is not a size such as 32MiB", text)
	}
	*b = Bytes(size)
	return nil
}

func (b Bytes) String() string {
	return humanize.IBytes(uint64(b))
}
