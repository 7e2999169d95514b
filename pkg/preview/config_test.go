package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/preview"
)

var stages = []string{"validate", "resolve", "plan", "dispatch", "forward"}

var faultyConfigs = map[string]string{
	`[]`:                                               "appPreviewConfig cannot be a JSON array",
	`{"endStages":"plan"}`:                             "appPreviewConfig.endStages cannot be a JSON string",
	`{"endStages":["plan","forward"]}`:                 "takes one",
	`{"useRealDatasets":["ledger"]}`:                   `names "ledger"`,
	`{"outputs":{"plan":{}}}`:                          "outputs.plan has no data",
	`{"outputs":{"forward":{"data":[]}}}`:              "the last stage",
	`{"outputs":{"elsewhere":{"data":[]}}}`:            "the stages are validate",
	`{"startStages":["plan"],"endStages":["resolve"]}`: "comes before the start",
	`{"useRealDatasets":["devices"],"outputs":{"plan":{"data":[]}}}`: "only registered handles",
}

func TestAFaultIsNamed(t *testing.T) {
	for text, cause := range faultyConfigs {
		_, err := preview.ParseConfig([]byte(text), stages)
		assert.ErrorContains(t, err, cause, text)
	}
}

func FuzzParseConfig(f *testing.F) {
	for text := range faultyConfigs {
		f.Add(text)
	}
	f.Add(`{"startStages":["plan"],"outputs":{"resolve":{"data":[{"cmHandle":"a","plugin":"b"},null]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := preview.ParseConfig([]byte(text), stages)
		if err == nil {
			require.NotEmpty(t, config.Shown())
			require.False(t, config.Reads(preview.Devices) && config.Mocks(preview.Resolve))
			_, err = preview.Mocks[preview.Handle](config, preview.Resolve)
		}
		if err != nil {
			require.IsType(t, preview.Fault(""), err)
		}
	})
}
