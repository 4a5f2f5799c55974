"""What an emulator cannot show, asserted on the template as SAM transforms it."""

import copy
import fnmatch
import json
import re
import subprocess

import pytest
from cfnlint.data import AdditionalSpecs
from cfnlint.helpers import load_resource
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

from emulator import ROOT, aws_environment, environment

SOURCE = yaml_parse((ROOT / "template.yaml").read_text())


@pytest.fixture(scope="module")
def stack():
    template = copy.deepcopy(SOURCE)
    for resource in template["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            resource["Properties"]["CodeUri"] = "s3://bucket/key"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in aws_environment("http://127.0.0.1:9").items():
            patch.setenv(name, value)
        return transform(template, {}, None)["Resources"]


def of_type(stack, kind):
    found = {name: it.get("Properties", {}) for name, it in stack.items() if it["Type"] == f"AWS::{kind}"}
    assert found, kind
    return found


def target(reference):
    """The logical ID that a Ref or a GetAtt names."""
    return reference.get("Ref") or reference["Fn::GetAtt"][0]


def listed(value):
    return value if isinstance(value, list) else [value]


def grants(node):
    """Every statement that allows something on a resource, however deep in conditions it is."""
    if isinstance(node, dict) and node.get("Effect") == "Allow" and "Resource" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from grants(child)


def allowed(stack, function, resource):
    role = stack[target(stack[function]["Properties"]["Role"])]
    naming = [it for it in grants(role) if re.search(rf"\b{resource}\b", json.dumps(it["Resource"]))]
    return {action for statement in naming for action in listed(statement["Action"])}


@pytest.mark.parametrize("template", ["template.yaml", "infra/customer-role.yaml"])
def test_sam_validates_it_with_no_warning(template):
    command = ["sam", "validate", "--lint", "--template-file", template]
    subprocess.run(command, cwd=ROOT, env=environment(aws_environment("http://127.0.0.1:9")), check=True)


def test_each_queue_mapping_can_read_fail_in_part_and_outlast_its_function(stack):
    queues, read = of_type(stack, "SQS::Queue"), set()
    for mapping in of_type(stack, "Lambda::EventSourceMapping").values():
        function, source = target(mapping["FunctionName"]), target(mapping["EventSourceArn"])
        assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"] and "FilterCriteria" not in mapping
        if source in queues:
            read.add(source)
            window = mapping.get("MaximumBatchingWindowInSeconds", 0)
            # The sweep sends a wake again after ten minutes, and SQS must have had its turn by then.
            assert 6 * stack[function]["Properties"]["Timeout"] + window <= queues[source]["VisibilityTimeout"] < 600
            assert window == 0 or source == "TalliesQueue"
            assert {"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"} <= allowed(
                stack, function, source
            )
    assert read == set(queues)


def test_every_queue_and_the_rule_have_a_failure_path(stack):
    queues = of_type(stack, "SQS::Queue")
    last_resort = queues.pop("DeadLetterQueue")
    for queue in queues.values():
        assert target(queue["RedrivePolicy"]["deadLetterTargetArn"]) == "DeadLetterQueue"
        assert queue["MessageRetentionPeriod"] < last_resort["MessageRetentionPeriod"]
    [ingest] = stack["IngestRule"]["Properties"]["Targets"]
    open_to_the_rule = {target(it["Queues"][0]) for it in of_type(stack, "SQS::QueuePolicy").values()}
    assert open_to_the_rule == {target(ingest["Arn"]), target(ingest["DeadLetterConfig"]["Arn"])}


def test_the_stream_loses_no_record(stack):
    mapping = stack["FanoutFunctionStream"]["Properties"]
    assert mapping["StartingPosition"] == "TRIM_HORIZON" and mapping["BisectBatchOnFunctionError"]
    assert mapping["MaximumRetryAttempts"] >= 0 and mapping["MaximumRecordAgeInSeconds"] < 24 * 3600
    bucket = target(mapping["DestinationConfig"]["OnFailure"]["Destination"])
    assert stack[bucket]["Type"] == "AWS::S3::Bucket"
    assert {"s3:PutObject", "s3:ListBucket"} <= allowed(stack, "FanoutFunction", bucket)
    assert {"s3:GetObject", "s3:DeleteObject", "s3:ListBucket"} <= allowed(stack, "MaintenanceFunction", bucket)


def test_functions_have_their_own_roles_and_logs_and_fit_a_new_account(stack):
    functions = of_type(stack, "Lambda::Function")
    assert len({target(function["Role"]) for function in functions.values()}) == len(functions)
    for name, function in functions.items():
        assert "ReservedConcurrentExecutions" not in function
        assert "RetentionInDays" in stack[target(function["LoggingConfig"]["LogGroup"])]["Properties"]
        assert bool(allowed(stack, name, "AdminKey")) == (name in ("ApiFunction", "ConsoleFunction"))
    for mapping in of_type(stack, "Lambda::EventSourceMapping").values():
        assert functions[target(mapping["FunctionName"])]["RecursiveLoop"] == "Allow"


def test_whatever_invokes_a_function_is_permitted_to(stack):
    permissions = of_type(stack, "Lambda::Permission").values()
    permitted = {(it["Principal"], target(it["FunctionName"])) for it in permissions if "SourceArn" in it}
    integrations = of_type(stack, "ApiGatewayV2::Integration").values()
    needed = {("apigateway.amazonaws.com", target(it["IntegrationUri"])) for it in integrations}
    [sweep] = stack["MaintenanceFunctionSweep"]["Properties"]["Targets"]
    assert permitted == needed | {("events.amazonaws.com", target(sweep["Arn"]))}


def test_every_action_exists_and_every_wildcard_has_its_reason(stack):
    services, wild = load_resource(AdditionalSpecs, "Policies.json"), set()
    for statement in grants([stack, yaml_parse((ROOT / "infra/customer-role.yaml").read_text())]):
        for action in listed(statement["Action"]):
            service, name = action.split(":")
            assert len(fnmatch.filter(services[service]["Actions"], name.lower())) == 1, action
        # The objects of one bucket, and the indexes of one table, are named resources.
        if "*" in re.sub(r"\.Arn\}(/index)?/\*", "", json.dumps(statement["Resource"])):
            wild.add(statement.get("Sid"))
    assert wild == set(SOURCE["Metadata"]["Wildcards"])
    assert "iam::aws:policy" not in json.dumps(stack)


def test_data_is_encrypted_recoverable_and_outlives_the_stack(stack):
    for kind in ["DynamoDB::Table", "S3::Bucket", "KMS::Key", "SecretsManager::Secret"]:
        for name in of_type(stack, kind):
            assert stack[name]["DeletionPolicy"].startswith("Retain") and stack[name]["UpdateReplacePolicy"] == "Retain"
    for table in of_type(stack, "DynamoDB::Table").values():
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    for bucket in of_type(stack, "S3::Bucket").values():
        assert bucket["VersioningConfiguration"]["Status"] == "Enabled" and "BucketEncryption" in bucket
        assert all(rule["ExpirationInDays"] > 90 for rule in bucket["LifecycleConfiguration"]["Rules"])
    assert all(queue["SqsManagedSseEnabled"] for queue in of_type(stack, "SQS::Queue").values())


def test_each_alarm_has_a_runbook_entry_and_each_metric_a_sender(stack):
    alarms = of_type(stack, "CloudWatch::Alarm")
    assert set(re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)) == set(alarms)
    assert all(alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}] for alarm in alarms.values())
    widgets = json.loads(stack["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"])["widgets"]
    shown = [metric[:2] for widget in widgets for metric in widget["properties"]["metrics"]]
    code = "".join(path.read_text() for path in (ROOT / "shared/service/src").rglob("*.rs"))
    for namespace, name in shown + [[alarm["Namespace"], alarm["MetricName"]] for alarm in alarms.values()]:
        assert namespace.startswith("AWS/") or f'("{name}", ' in code, name
