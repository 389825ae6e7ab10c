// See plugin.toml.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"planbox"
	"strings"
	"time"
)

type inputs struct{ Act, On string }

type config struct {
	Baseline *uint64
	Decision string
}

type list = []any

func optional(text string, isSet bool) any {
	if isSet {
		return text
	}
	return nil
}

func pairs(entries []planbox.Entry, err error) (any, error) {
	found := list{}
	for _, entry := range entries {
		found = append(found, list{entry.Path, entry.IsDir})
	}
	return found, err
}

func converse(on string) (any, error) {
	tool := planbox.Tool{Name: "look", Description: "Looks.", InputSchema: map[string]any{"type": "object"}}
	talk, _ := planbox.NewConversation(planbox.ConversationOptions{Tier: "opus", System: "Be brief.", Tools: []planbox.Tool{tool}})
	defer talk.Close()
	turn, _ := talk.Say(on)
	turn, err := talk.Answer(planbox.ToolResult{ID: turn.ToolCalls[0].ID, Content: "seen"})
	return turn.Text, err
}

func act(name, on string) (any, error) {
	switch name {
	case "attempt":
		schema := planbox.ExpectedSchemas()[0]
		return list{
			planbox.Name(), planbox.TaskID(), planbox.Attempt(), planbox.Tier(), optional(planbox.Feedback()),
			planbox.Inputs(), list{list{schema.Name, schema.Config}},
		}, nil
	case "folders":
		_, hasHome := planbox.Home()
		return list{planbox.ProjectRoot(), strings.HasPrefix(planbox.Scratch(), planbox.Workspace()), hasHome}, nil
	case "env":
		return optional(planbox.Env(on)), nil
	case "note":
		planbox.Log(on)
		planbox.Concern(on)
		planbox.Sleep(time.Millisecond)
	case "read":
		return planbox.ReadText(on)
	case "write":
		return nil, planbox.WriteFile(on, []byte("é"))
	case "remove":
		return nil, planbox.Remove(on)
	case "stat":
		found, err := planbox.Stat(on)
		return list{found.IsDir, found.Size}, err
	case "list":
		return pairs(planbox.ListDir(on))
	case "glob":
		return pairs(planbox.Glob(on))
	case "search":
		paths, _ := planbox.Find([]string{"**/*.txt"}, planbox.FindOptions{Exclude: []string{"b"}})
		found, err := planbox.Search(on, planbox.SearchOptions{IgnoreCase: true})
		line := found.Lines[0]
		return list{paths, line.Path, line.Number, line.Text}, err
	case "run":
		options := planbox.RunOptions{Dir: ".", Stdin: "in", Env: map[string]string{"A": "b"}, TimeoutSeconds: 1.5}
		ended, err := planbox.Run([]string{on, "status"}, options)
		return list{ended.ExitCode, string(ended.Stdout), ended.Truncated}, err
	case "run_at":
		ended, err := planbox.RunAt(on, []string{"git", "status"}, planbox.RunOptions{Stdin: "in"})
		return list{ended.ExitCode, string(ended.Stdout)}, err
	case "history":
		return list{planbox.IsRecheck(), planbox.IsNew(on)}, nil
	case "fetch":
		response, err := planbox.Fetch("PUT", on, []planbox.Header{{"a", "b"}}, []byte("sent"))
		return list{response.Status, response.Headers, string(response.Body)}, err
	case "agent":
		options := planbox.AgentOptions{Tier: "opus", Tools: []string{"read"}, MaxTurns: 2, MaxContextTokens: 900}
		text, usage, err := planbox.RunAgent(on, options)
		return list{text, usage.OutputTokens}, err
	case "describe":
		tier, err := planbox.DescribeTier(on)
		return tier.Backend, err
	case "converse":
		return converse(on)
	case "ask":
		free, _ := planbox.Ask(on)
		chosen, _ := planbox.Ask(on, "a", "b")
		isApproved, err := planbox.Approve(on)
		return list{free, chosen, isApproved}, err
	case "tasks":
		plan := map[string]any{"tasks": list{map[string]any{"id": "a", "inputs": map[string]any{"text": planbox.Literal(on)}}}}
		problems := planbox.CheckTasks(plan)
		ran, _ := planbox.RunTasks(plan)
		plugins, err := planbox.Plugins()
		return list{problems, ran.Status, plugins[0].Name}, err
	case "spin":
		for rand.Uint64() != 0 {
		}
	case "hoard":
		for held := [][]byte{}; len(held) >= 0; {
			held = append(held, make([]byte, 1<<20))
		}
	case "flood":
		return strings.Repeat("x", 2<<20), nil
	case "chatter":
		fmt.Print(strings.Repeat(strings.Repeat("x", 99)+"\n", 200))
	case "reread":
		size := 0
		for range 150 {
			content, err := planbox.ReadFile(on)
			if err != nil {
				return nil, err
			}
			size += len(content)
		}
		return size, nil
	case "sample":
		return list{time.Now().UnixMilli(), rand.Float64()}, nil
	case "connect":
		_, err := net.Dial("tcp", "127.0.0.1:"+on)
		return nil, err
	default:
		panic("no such act")
	}
	return nil, nil
}

func run(in inputs) (any, error) {
	switch in.Act {
	case "say":
		return in.On, nil
	case "block":
		return nil, planbox.Blocked(in.On)
	case "fail":
		return nil, errors.New(in.On)
	case "forget":
		return nil, nil
	}
	got, err := act(in.Act, in.On)
	if problem := (*planbox.Error)(nil); errors.As(err, &problem) {
		return map[string]any{"code": problem.Code}, nil
	}
	return map[string]any{"got": got}, err
}

func runBundle(key string, items []planbox.BundleItem[inputs]) (results []planbox.Outcome[any]) {
	for _, item := range items {
		if item.Inputs.Act == "item" {
			results = append(results, planbox.Outcome[any]{Output: list{key, item.TaskID, item.Attempt, item.Feedback}})
		} else {
			_, err := run(item.Inputs)
			results = append(results, planbox.Outcome[any]{Err: err})
		}
	}
	return results
}

func capture(config) (uint64, error) {
	found, err := planbox.Stat("notes.txt")
	if found == nil {
		return 0, err
	}
	return found.Size, err
}

func check(output string, config config) (planbox.Verdict, error) {
	if size, err := capture(config); size != *config.Baseline {
		return planbox.Judge("changed"), err
	}
	tidied := "tidied"
	switch output {
	case "block":
		return planbox.Verdict{}, planbox.Blocked("told to")
	case "pass":
		return planbox.Judge(), nil
	case "tidy":
		return planbox.PassAs(&tidied, list{1}), nil
	case "forget":
		return planbox.Verdict{}, nil
	}
	return planbox.Judge("one", "two"), nil
}

func decide(failure planbox.Failure, config config) (planbox.Decision, error) {
	denials := list{}
	for _, denial := range failure.Denials {
		denials = append(denials, list{denial.Message, optional(denial.Grant, denial.Grant != "")})
	}
	seen, err := json.Marshal(list{
		failure.Source, failure.Errors, failure.RetriesUsed, failure.RetriesAllowed, failure.Output, denials,
	})
	return map[string]planbox.Decision{
		"retry":  planbox.Retry{Feedback: "again", Tier: "opus", Delay: 5 * time.Millisecond},
		"afresh": planbox.Retry{Fresh: true},
		"accept": planbox.Accept("waived"),
		"abort":  planbox.AbortPlan("hopeless"),
		"skip":   planbox.SkipDependents(seen),
	}[config.Decision], err
}

func init() {
	planbox.Skill(run)
	planbox.Bundle(runBundle)
	planbox.Validator(check)
	planbox.Baseline(capture)
	planbox.Policy(decide)
	planbox.Helper(func(value any, argument *any) (list, error) { return list{value, argument}, nil })
}

func main() {}
