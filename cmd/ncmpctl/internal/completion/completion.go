// Package completion completes ncmpctl's commands, flags and choices in a shell.
package completion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Script is `ncmpctl completion`.
type Script struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

// Run prints what the shell must source. Where ncmpctl has nothing to offer, the shell offers files.
func (c Script) Run() error {
	const bash = `_ncmpctl() { COMPREPLY=($("${COMP_WORDS[0]}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _ncmpctl ncmpctl`
	_, err := fmt.Println(map[string]string{
		"bash": bash,
		"zsh":  "autoload -U +X bashcompinit && bashcompinit\n" + bash,
		"fish": `complete -c ncmpctl -a '(ncmpctl complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'`,
	}[c.Shell])
	return err
}

// Candidates is the hidden command that the scripts call.
type Candidates struct {
	Words []string `arg:"" optional:"" sep:"none"`
}

// Run prints what the last word could become.
func (c Candidates) Run(command *kong.Context) error {
	if len(c.Words) == 0 {
		c.Words = []string{""}
	}
	last := len(c.Words) - 1
	for _, candidate := range candidates(command.Model.Node, c.Words[:last], c.Words[last]) {
		if candidate != "" && strings.HasPrefix(candidate, c.Words[last]) {
			fmt.Println(candidate)
		}
	}
	return nil
}

func candidates(node *kong.Node, before []string, typed string) (all []string) {
	var awaited *kong.Flag
	arguments := 0
	for _, word := range before {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word || slices.Contains(n.Aliases, word) })
		switch {
		case awaited != nil:
			awaited = nil
		case strings.HasPrefix(word, "-"):
			awaited = flagWithValue(node, word)
		case child >= 0:
			node = node.Children[child]
		default:
			arguments++
		}
	}
	switch {
	case awaited != nil:
		return awaited.EnumSlice()
	case strings.HasPrefix(typed, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, "--"+flag.Name)
		}
	case arguments < len(node.Positional):
		return node.Positional[arguments].EnumSlice()
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				all = append(append(all, child.Name), child.Aliases...)
			}
		}
	}
	return all
}

func flagWithValue(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
			return flag
		}
	}
	return nil
}
