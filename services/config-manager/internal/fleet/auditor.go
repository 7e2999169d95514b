package fleet

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/document"
)

const keptPlans = 64

// Auditor plans an audit for each device. Its rows are deviations, as JSON. It is for one scan.
type Auditor struct {
	Checks *audit.Checks
	// Warnings grows by those of each new plan.
	Warnings []string

	plans map[string]*audit.Plan
}

// Plan is a Scan's.
func (a *Auditor) Plan(d *Device) (Inspection, error) {
	values, err := a.Checks.ValuesOf(d.Properties)
	if err != nil {
		return Inspection{}, err
	}
	key := d.Version.ModuleSet
	if values != nil {
		key += fmt.Sprintf("%q", values)
	}
	plan := a.plans[key]
	if plan == nil {
		if plan, err = a.Checks.Plan(d.Schema, values); err != nil {
			return Inspection{}, err
		}
		if a.plans == nil || len(a.plans) == keptPlans {
			a.plans = map[string]*audit.Plan{}
		}
		a.plans[key] = plan
		for _, warning := range plan.Warnings {
			if !slices.Contains(a.Warnings, warning) {
				a.Warnings = append(a.Warnings, warning)
			}
		}
	}
	return Inspection{Parts: plan.PartsAmong(PartsOf(d.Version, AllParts)), Key: key, Rows: func(part document.Value, emit func([]byte) bool) {
		plan.Check(part, func(deviation audit.Deviation) bool {
			row, _ := json.Marshal(deviation) // its values are canonical JSON
			return emit(row)
		})
	}}, nil
}
