package settings

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type pace struct {
	Timeout time.Duration `envconfig:"SAMPLE_TIMEOUT" default:"60s"`
	Hold    time.Duration `envconfig:"SAMPLE_HOLD" default:"1s" zero:"allowed"`
	Mode    string        `envconfig:"SAMPLE_MODE" default:"slow" oneof:"slow fast"`
}

func (p pace) Validate() error {
	if p.Hold > p.Timeout {
		return errors.New("SAMPLE_HOLD exceeds SAMPLE_TIMEOUT")
	}
	return nil
}

type room struct {
	Size Bytes  `envconfig:"SAMPLE_SIZE" default:"32MiB"`
	Addr string `envconfig:"SAMPLE_ADDR"`
}

type sample struct {
	Pace pace
	Room room
}

func load(t *testing.T, variables string) (sample, error) {
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	s := sample{Room: room{Addr: ":8080"}}
	err := Load(&s)
	return s, err
}

func TestLoad(t *testing.T) {
	s, err := load(t, "SAMPLE_HOLD=0s SAMPLE_MODE=fast")
	require.NoError(t, err)
	assert.Equal(t, sample{pace{time.Minute, 0, "fast"}, room{32 << 20, ":8080"}}, s)
}

func TestLoadNamesEachVariableAtFault(t *testing.T) {
	for variables, want := range map[string]string{
		"SAMPLE_TIMEOUT=60":                 `SAMPLE_TIMEOUT: time: missing unit in duration "60"`,
		"SAMPLE_TIMEOUT=0s":                 "SAMPLE_TIMEOUT: must be above zero",
		"SAMPLE_HOLD=2m":                    "SAMPLE_HOLD exceeds SAMPLE_TIMEOUT",
		"SAMPLE_SIZE=":                      `SAMPLE_SIZE: "" is not a size such as 32MiB`,
		"SAMPLE_HOLD=-1s SAMPLE_SIZE=0":     "SAMPLE_HOLD: -1s is negative\nSAMPLE_SIZE: must be above zero",
		"SAMPLE_TIMEOUT=0 SAMPLE_MODE=Fast": "SAMPLE_TIMEOUT: must be above zero\nSAMPLE_MODE: \"Fast\" is not one of slow, fast",
	} {
		t.Run(variables, func(t *testing.T) {
			_, err := load(t, variables)
			assert.EqualError(t, err, want)
		})
	}
}

func TestUsage(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Usage(&out, &sample{Room: room{Addr: ":8080"}}))
	assert.Equal(t, "SAMPLE_TIMEOUT  60s\nSAMPLE_HOLD     1s\nSAMPLE_MODE     slow\nSAMPLE_SIZE     32MiB\nSAMPLE_ADDR     :8080\n", out.String())
}

func TestBytes(t *testing.T) {
	for text, want := range map[string]Bytes{"1048576": 1 << 20, "32MiB": 32 << 20, "32Mi": 32 << 20, "1.5 kib": 1536, "1GB": 1e9} {
		var size Bytes
		require.NoError(t, size.Decode(text))
		assert.Equal(t, want, size, text)
	}
	for _, text := range []string{"-1", "MiB", "3 pages", "1,5MiB", "8EiB"} {
		assert.ErrorContains(t, new(Bytes).Decode(text), "is not a size", text)
	}
}
