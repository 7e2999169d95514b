package rollout

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/internal/jsonbody"
)

var defaultWaves = []jsonbody.Text{"1", "10%", "100%"}

// waveEnd returns how many of all the devices have had their turn once a wave is over. It is false for a size that is none.
func waveEnd(size jsonbody.Text, before, total int) (end int, ok bool) {
	if text, isShare := strings.CutSuffix(size.Trimmed(), "%"); isShare {
		percent, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		// Rounded first, or 7% of 100 would be a little over 7.
		return max(before, int(math.Ceil(math.Round(percent*float64(total)*1e4)/1e6))), err == nil && percent > 0 && percent <= 100
	}
	count, err := strconv.ParseUint(size.Trimmed(), 10, 30)
	return min(before+int(count), total), err == nil && count > 0
}

func (s Spec) validateWaves() error {
	if s.WavesBy != "" {
		return nil
	}
	lastShare := 0
	for _, size := range s.Waves {
		end, ok := waveEnd(size, 0, math.MaxInt32)
		if !ok {
			return jsonbody.Invalid("A wave is a number of devices, or a percentage up to 100%%; %.40q is neither.", string(size))
		}
		if !strings.HasSuffix(size.Trimmed(), "%") {
			continue
		}
		if end <= lastShare {
			return jsonbody.Invalid("The percentages of waves count the earlier waves too, so each must be larger than the last, as in 10%%, 50%%, 100%%.")
		}
		lastShare = end
	}
	return nil
}

// AssignWaves numbers the devices' waves from 1, and returns how many there are. None is empty, and the devices that are left over make the last.
// With WavesBy, values has each device's value of that property. The values that Waves lists come first, and the others as the devices do.
func (s Spec) AssignWaves(devices []*Device, values []string) (waves int, err error) {
	if s.WavesBy != "" {
		return s.assignByValue(devices, values)
	}
	sizes, start := s.Waves, 0
	if len(sizes) == 0 {
		sizes = defaultWaves
	}
	for _, size := range append(slices.Clip(sizes), "100%") {
		if end, _ := waveEnd(size, start, len(devices)); end > start {
			for waves++; start < end; start++ {
				devices[start].Wave = waves
			}
		}
	}
	return waves, nil
}

func (s Spec) assignByValue(devices []*Device, values []string) (int, error) {
	present, numbers := map[string]bool{}, map[string]int{}
	for _, value := range values {
		present[value] = true
	}
	number := func(value string) int {
		numbers[value] = cmp.Or(numbers[value], len(numbers)+1)
		return numbers[value]
	}
	for _, value := range s.Waves {
		if number(value.Trimmed()); !present[value.Trimmed()] {
			return 0, jsonbody.Invalid("waves names %.100q, but none of the devices has that as its %.100s.", value.Trimmed(), s.WavesBy)
		}
	}
	for i, d := range devices {
		d.Wave = number(values[i])
	}
	return len(numbers), nil
}
