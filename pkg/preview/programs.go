package preview

import "strings"

// The programs.
const (
	DataOperation = "data-operation"
	Subscription  = "subscription"
	Changes       = "changes"
	Graph         = "graph"
)

// The stages.
const (
	Validate = "validate"
	Resolve  = "resolve"
	Plan     = "plan"
	Merge    = "merge"
	Dispatch = "dispatch"
	Forward  = "forward"
	Outcome  = "outcome"
	Decoding = "decode"
	Order    = "order"
	Route    = "route"
)

// Description says what a program takes, and what its stages show.
type Description struct {
	ID          string            `json:"programId"`
	Input       string            `json:"input"`
	RuntimeArgs map[string]string `json:"runtimeArgs"`
	Stages      []Stage           `json:"stages"`
}

// Stage describes a stage.
type Stage struct {
	Name    string `json:"name"`
	Service string `json:"service"`
	// Records has the shape of each property's records.
	Records map[string]Shape `json:"records"`
	// Mock is the shape of a record in outputs. The last stage has none.
	Mock *Shape `json:"mock,omitempty"`

	// replacesInput says that its mock leaves nothing for config.input to say.
	replacesInput bool
}

// Shape is what a record stands for, and the members that it can have.
type Shape struct {
	Description string   `json:"description"`
	Members     []string `json:"members"`
}

func shape(description, members string) *Shape {
	return &Shape{description, append([]string{}, strings.Fields(members)...)}
}

func describe(id string) (Description, error) {
	var ids []string
	for _, d := range Programs() {
		if ids = append(ids, d.ID); d.ID == id {
			return d, nil
		}
	}
	return Description{}, Faultf("preview.programId is %.100q, and the programs are %s.", id, strings.Join(ids, ", "))
}

func (d Description) stageNames() (names []string) {
	for _, stage := range d.Stages {
		names = append(names, stage.Name)
	}
	return names
}
