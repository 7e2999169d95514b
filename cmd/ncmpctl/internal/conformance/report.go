package conformance

import (
	"encoding/xml"
	"fmt"
	"time"

	"example.com/ncmp/internal/safetext"
)

// shownRunes cuts a device's whole configuration short.
const shownRunes = 1500

// A verdict has at most one of failure and skipped.
type verdict struct {
	check
	took        time.Duration
	sent        string
	failure     *mismatch
	skipped     string
	unreachable bool
}

func (v verdict) String() string {
	switch title := v.group + " " + v.name; {
	case v.failure != nil:
		return "FAIL  " + title + "\n" + v.details("      ")
	case v.skipped != "":
		return "skip  " + title + ": " + v.skipped + "\n"
	default:
		return "ok    " + title + "\n"
	}
}

func (v verdict) details(indent string) (text string) {
	for _, line := range [][2]string{{"sent:", v.sent}, {"expected:", v.failure.expected}, {"received:", v.failure.received}} {
		shown := fmt.Sprintf("%.*s", shownRunes, line[1])
		if len(shown) < len(line[1]) {
			shown += "..."
		}
		text += fmt.Sprintf("%s%-9s %s\n", indent, line[0], safetext.Line(shown))
	}
	return text
}

type verdicts []verdict

func (all verdicts) counts() (failed, skipped int) {
	for _, v := range all {
		if v.failure != nil {
			failed++
		} else if v.skipped != "" {
			skipped++
		}
	}
	return failed, skipped
}

func (all verdicts) junit(pluginURL string) []byte {
	type note struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Class   string `xml:"classname,attr"`
		Name    string `xml:"name,attr"`
		Seconds string `xml:"time,attr"`
		Failure *note  `xml:"failure"`
		Skipped *note  `xml:"skipped"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Skipped  int        `xml:"skipped,attr"`
		Cases    []testCase `xml:"testcase"`
	}{Name: "conformance of " + pluginURL, Tests: len(all)}
	suite.Failures, suite.Skipped = all.counts()
	for _, v := range all {
		c := testCase{Class: v.group, Name: v.name, Seconds: fmt.Sprintf("%.3f", v.took.Seconds())}
		if v.failure != nil {
			c.Failure = &note{fmt.Sprintf("expected %.200s", safetext.Line(v.failure.expected)), v.details("")}
		} else if v.skipped != "" {
			c.Skipped = &note{Message: v.skipped}
		}
		suite.Cases = append(suite.Cases, c)
	}
	encoded, _ := xml.MarshalIndent(suite, "", "  ") // strings and numbers always encode
	return fmt.Appendf(nil, "%s%s\n", xml.Header, encoded)
}
