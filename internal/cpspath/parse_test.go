package cpspath

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const whole = `//a[@k=-3 or @k>7 and @n='it''s']/b/leaf[text()="v"][contains(@z,'w')]/ancestor::top/a[@k<=1]/@n`

func describe(steps []Step) (text string) {
	for _, step := range steps {
		text += "/" + step.Name.Text
		for _, condition := range step.Conditions {
			for _, terms := range condition {
				text += "|"
				for _, c := range terms {
					text += fmt.Sprintf("(%s %s %q %d)", c.Leaf.Text, c.Operator, c.Text, c.Number)
				}
			}
			text += ";"
		}
	}
	return text
}

func TestEveryPartOfTheGrammarIsRead(t *testing.T) {
	path, err := Parse(whole)
	require.NoError(t, err)
	assert.True(t, path.Anywhere)
	assert.Equal(t, `/a|(k = "" -3)|(k > "" 7)(n = "it's" 0);/b|(leaf = "v" 0);|(z contains "w" 0);`, describe(path.Steps))
	assert.Equal(t, `/top/a|(k <= "" 1);`, describe(path.Ancestors))
	assert.Equal(t, "n", path.Attribute.Text)
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	f.Add("/a/@b/c")
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			require.True(t, fault.Position >= 1 && fault.Position <= len(text)+1, err)
			return
		}
		for _, step := range path.Steps {
			require.Contains(t, text, step.Name.Text)
		}
	})
}
