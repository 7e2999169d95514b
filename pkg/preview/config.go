// Package preview is what the programs of previews share across services: their
// stages, their configuration and mocks, and the call that runs an owner's stages.
package preview

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// What useRealDatasets can name.
const (
	Inventory     = "inventory"
	Subscriptions = "subscriptions"
	Devices       = "devices"
)

// Config is a valid appPreviewConfig.
type Config struct {
	stages     []string
	start, end int
	datasets   []string
	outputs    map[string]output
}

type output struct {
	Data *Records `json:"data"`
}

// ParseConfig reads an appPreviewConfig, which may be absent, for a program's stages. It fails with a Fault.
func ParseConfig(text json.RawMessage, stages []string) (c Config, err error) {
	var written struct {
		Start    []string          `json:"startStages"`
		End      []string          `json:"endStages"`
		Datasets []string          `json:"useRealDatasets"`
		Outputs  map[string]output `json:"outputs"`
	}
	if !IsAbsent(text) {
		if err := Decode("appPreviewConfig", text, &written); err != nil {
			return c, err
		}
	}
	c = Config{stages: stages, datasets: written.Datasets, outputs: written.Outputs}
	if c.datasets == nil {
		c.datasets = []string{Inventory, Subscriptions}
	}
	if c.start, err = c.only("startStages", written.Start, 0); err != nil {
		return c, err
	}
	if c.end, err = c.only("endStages", written.End, len(stages)-1); err != nil {
		return c, err
	}
	return c, c.check()
}

// only returns the place of the one stage in a list.
func (c Config) only(member string, names []string, otherwise int) (int, error) {
	switch len(names) {
	case 0:
		return otherwise, nil
	case 1:
		return c.place(member, names[0])
	default:
		return 0, Faultf("%s names %d stages. They form one line, so it takes one.", member, len(names))
	}
}

func (c Config) place(member, stage string) (int, error) {
	if place := slices.Index(c.stages, stage); place >= 0 {
		return place, nil
	}
	return 0, Faultf("%s names %.100q, and the stages are %s.", member, stage, strings.Join(c.stages, ", "))
}

func (c Config) check() error {
	for _, name := range c.datasets {
		if name != Inventory && name != Subscriptions && name != Devices {
			return Faultf("useRealDatasets names %.100q, and the datasets are %s, %s, %s.", name, Inventory, Subscriptions, Devices)
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(c.outputs)) {
		switch place, err := c.place("outputs", stage); {
		case err != nil:
			return err
		case place == len(c.stages)-1:
			return Faultf("outputs names %s, the last stage, whose output no stage would take.", stage)
		case c.outputs[stage].Data == nil:
			return Faultf(`outputs.%s has no data. Write {"data":[...]}.`, stage)
		}
	}
	switch {
	case c.end < c.start:
		return Faultf("endStages names %s, which comes before the start at %s.", c.stages[c.end], c.stages[c.start])
	case c.start > 0 && !c.Mocks(c.stages[c.start-1]):
		return Faultf("startStages names %s, which needs outputs.%s as its input.", c.stages[c.start], c.stages[c.start-1])
	case c.Reads(Devices) && (c.Mocks(Resolve) || c.Mocks(Plan)):
		// Or a client could have NCMP call any address, with the plugins' credentials.
		return Faultf("useRealDatasets names devices, which only registered handles reach. Leave out outputs.%s and outputs.%s.", Resolve, Plan)
	}
	return nil
}

// Shown are the stages from the start to the end.
func (c Config) Shown() []string {
	return c.stages[c.start : c.end+1]
}

// Reaches tells whether the run goes as far as a stage.
func (c Config) Reaches(stage string) bool {
	return slices.Contains(c.stages[:c.end+1], stage)
}

// Reads tells whether a dataset may be read for real.
func (c Config) Reads(dataset string) bool {
	return slices.Contains(c.datasets, dataset)
}

// Mocks tells whether a stage's output is given.
func (c Config) Mocks(stage string) bool {
	return c.outputs[stage].Data != nil
}

// Output returns a stage's mock records as they were written.
func (c Config) Output(stage string) []json.RawMessage {
	if !c.Mocks(stage) {
		return nil
	}
	return *c.outputs[stage].Data
}

// IsAbsent tells whether a member was left out, or is null.
func IsAbsent(value json.RawMessage) bool {
	return len(value) == 0 || string(bytes.TrimSpace(value)) == "null"
}
