AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hookloft, which sends and receives webhooks

Metadata:
  # Each policy statement that is not limited to named resources, by its Sid, and why.
  Wildcards:
    AssumeTenantRoles: Tenants' roles are in their own accounts. Each must require its tenant's external ID.
    ListStreams: This action takes no resource.
    UseSubnets: Lambda makes network interfaces whose IDs are not known beforehand.
    WriteTraces: These actions take no resource.
    UseTargetKeys: A direct target's key is its owner's choice. It can be used only through SQS and SNS.

Parameters:
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  RetentionDays:
    Type: Number
    Default: 30
    MinValue: 3
    MaxValue: 90
    Description: How long events and their deliveries are kept
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarm topic
  DeliveryConcurrency:
    Type: String
    Default: "100"
    AllowedValues: ["2", "5", "10", "20", "50", "100", "200", "500", "1000"]
    Description: The most invocations at once for first attempts. Each takes up to 10 messages
  RetryConcurrency:
    Type: String
    Default: "50"
    AllowedValues: ["2", "5", "10", "20", "50", "100", "200", "500", "1000"]
    Description: The same for retries, replays and slow receivers
  ExistingBus:
    Type: String
    Default: ""
    Description: The name of an EventBridge bus to take events from, in place of a new one
  EventPattern:
    Type: String
    Default: ""
    Description: Which events to take, as JSON. Required with ExistingBus
  DomainName:
    Type: String
    Default: ""
    Description: A custom domain for the API, such as hooks.example.com
  CertificateArn:
    Type: String
    Default: ""
    Description: An ACM certificate for DomainName, in this region
  PublicUrl:
    Type: String
    Default: ""
    AllowedPattern: "(https://[^?#\\s]+)?"
    Description: The URL that providers call, if a proxy of your own is in front
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:kms:.+:key/.+)?"
    Description: Your own key for secrets, tables and buckets. It cannot be changed after the first deploy
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Private subnets behind a NAT gateway, to send from a fixed address
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Required with SubnetIds
  AllowTargets:
    Type: String
    Default: ""
    AllowedPattern: "( *[A-Za-z0-9_.:@-]+=[0-9A-Fa-f.:/]+ *,?)*"
    Description: Private ranges that named tenants may send to, such as acme=10.1.0.0/16,acme=10.2.0.0/16
  DirectTargets:
    Type: CommaDelimitedList
    Default: ""
    Description: ARNs of your own queues and topics that webhooks with no roleArn may send to
  Tracing:
    Type: String
    Default: PassThrough
    AllowedValues: [PassThrough, Active]
    Description: Active sends each invocation to X-Ray

Mappings:
  # A parameter is always text. CloudFormation would convert it, but MiniStack does not.
  Concurrency:
    "2": { Number: 2 }
    "5": { Number: 5 }
    "10": { Number: 10 }
    "20": { Number: 20 }
    "50": { Number: 50 }
    "100": { Number: 100 }
    "200": { Number: 200 }
    "500": { Number: 500 }
    "1000": { Number: 1000 }

Rules:
  AnExistingBusNeedsAPattern:
    RuleCondition: !Not [!Equals [!Ref ExistingBus, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref EventPattern, ""]]
        AssertDescription: Set EventPattern, or every event on ExistingBus would go to your customers
  ADomainNeedsACertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: Set CertificateArn for DomainName

Conditions:
  MakesBus: !Equals [!Ref ExistingBus, ""]
  MakesKey: !Equals [!Ref KmsKeyArn, ""]
  HasKey: !Not [!Condition MakesKey]
  HasPattern: !Not [!Equals [!Ref EventPattern, ""]]
  HasDomain: !And [!Not [!Equals [!Ref DomainName, ""]], !Not [!Equals [!Ref CertificateArn, ""]]]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasSubnets: !Not [!Equals [!Select [0, !Ref SubnetIds], ""]]
  HasDirectTargets: !Not [!Equals [!Select [0, !Ref DirectTargets], ""]]
  Traces: !Equals [!Ref Tracing, Active]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Tracing: !Ref Tracing
    Environment:
      Variables:
        HOOKLOFT_STACK: !Ref AWS::StackName
        HOOKLOFT_EVENTS_TABLE: !Ref EventsTable
        HOOKLOFT_STATE_TABLE: !Ref StateTable
        HOOKLOFT_DELIVERIES_QUEUE: !Ref DeliveriesQueue
        HOOKLOFT_RETRIES_QUEUE: !Ref RetriesQueue
        HOOKLOFT_JOBS_QUEUE: !Ref JobsQueue
        HOOKLOFT_TALLIES_QUEUE: !Ref TalliesQueue
        HOOKLOFT_PAYLOADS_BUCKET: !Ref PayloadsBucket
        HOOKLOFT_FAILURES_BUCKET: !Ref FailuresBucket
        HOOKLOFT_KMS_KEY: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]
        HOOKLOFT_ADMIN_SECRET: !Ref AdminKey
        HOOKLOFT_RETENTION_DAYS: !Ref RetentionDays
        HOOKLOFT_ALLOW_TARGETS: !Ref AllowTargets
        HOOKLOFT_OWN_RESOURCES: !Sub "${DeliveriesQueue.Arn},${RetriesQueue.Arn},${JobsQueue.Arn},${TalliesQueue.Arn},${IngestQueue.Arn},${DeadLetterQueue.Arn},${AlarmTopic}"
        HOOKLOFT_PUBLIC_URL: !If
          - HasPublicUrl
          - !Ref PublicUrl
          - !If [HasDomain, !Sub "https://${DomainName}", !GetAtt HttpApi.ApiEndpoint]

Resources:
  # Storage. All of it outlives the stack.

  EventsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: list, AttributeType: S }
        - { AttributeName: sublist, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }]
      GlobalSecondaryIndexes:
        - IndexName: byTime
          KeySchema: [{ AttributeName: list, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [head, v, expires] }
        - IndexName: bySource
          KeySchema: [{ AttributeName: sublist, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [head, v, expires] }
      StreamSpecification: { StreamViewType: NEW_AND_OLD_IMAGES }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      # Without this, DynamoDB encrypts with a key that AWS owns.
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]

  StateTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: list, AttributeType: S }
        - { AttributeName: sublist, AttributeType: S }
        - { AttributeName: dueShard, AttributeType: "N" }
        - { AttributeName: due, AttributeType: "N" }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      GlobalSecondaryIndexes:
        - IndexName: byList
          KeySchema: [{ AttributeName: list, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: bySublist
          KeySchema: [{ AttributeName: sublist, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: byDue
          KeySchema: [{ AttributeName: dueShard, KeyType: HASH }, { AttributeName: due, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [wake, wakeAt] }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      SSESpecification: !If [HasKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]

  PayloadsBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKey
            - { BucketKeyEnabled: true, ServerSideEncryptionByDefault: { SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn } }
            - { ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      VersioningConfiguration: { Status: Enabled }
      LifecycleConfiguration:
        Rules:
          # A payload is deleted with its event. This is past the longest that a dead letter keeps one.
          - { Status: Enabled, ExpirationInDays: 95, NoncurrentVersionExpiration: { NoncurrentDays: 7 } }

  PayloadsBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref PayloadsBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt PayloadsBucket.Arn, !Sub "${PayloadsBucket.Arn}/*"]
            Condition:
              Bool: { aws:SecureTransport: "false" }
              # Only an emulator has this account, and it speaks plain HTTP.
              StringNotEquals: { aws:PrincipalAccount: "000000000000" }

  FailuresBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKey
            - { BucketKeyEnabled: true, ServerSideEncryptionByDefault: { SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn } }
            - { ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      VersioningConfiguration: { Status: Enabled }
      LifecycleConfiguration:
        Rules:
          # The sweep empties this bucket of the stream batches that Lambda gave up on.
          - { Status: Enabled, ExpirationInDays: 95, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }

  FailuresBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref FailuresBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt FailuresBucket.Arn, !Sub "${FailuresBucket.Arn}/*"]
            Condition:
              Bool: { aws:SecureTransport: "false" }
              # Only an emulator has this account, and it speaks plain HTTP.
              StringNotEquals: { aws:PrincipalAccount: "000000000000" }

  Key:
    Type: AWS::KMS::Key
    Condition: MakesKey
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub "Wraps the key that ${AWS::StackName} encrypts its secrets with"
      EnableKeyRotation: true

  AdminKey:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub "The first platform key of ${AWS::StackName}"
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  # Queues. Visibility is six times the timeout of the function that reads each.

  DeliveriesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  RetriesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  JobsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  TalliesQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 390
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  IngestQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      MessageRetentionPeriod: 864000
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      # `maintenance` knows it by this ending.
      QueueName: !Sub "${AWS::StackName}-dead-letters"
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      # A message keeps its age when it is moved here, so this is longer than the others'.
      MessageRetentionPeriod: 1209600

  # EventBridge

  Bus:
    Type: AWS::Events::EventBus
    Condition: MakesBus
    Properties:
      Name: !Ref AWS::StackName

  IngestRule:
    Type: AWS::Events::Rule
    Properties:
      EventBusName: !If [MakesBus, !Ref Bus, !Ref ExistingBus]
      EventPattern: !If [HasPattern, !Ref EventPattern, { source: [{ prefix: "" }] }]
      Targets:
        - { Id: ingest, Arn: !GetAtt IngestQueue.Arn, DeadLetterConfig: { Arn: !GetAtt DeadLetterQueue.Arn } }

  IngestQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IngestQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt IngestQueue.Arn
            Condition: { ArnEquals: { aws:SourceArn: !GetAtt IngestRule.Arn } }

  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetterQueue.Arn
            Condition: { ArnEquals: { aws:SourceArn: !GetAtt IngestRule.Arn } }

  # The HTTP API. Its parts are spelt out because the functions need its URL, and SAM's own
  # `HttpApi` would need theirs.

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties: { Name: !Ref AWS::StackName, ProtocolType: HTTP }

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties: { ApiId: !Ref HttpApi, StageName: $default, AutoDeploy: true }

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: "$default"
      Target: !Sub "integrations/${ApiIntegration}"

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ApiFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*"

  InboundRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: "ANY /api/webhooks/inbound/{endpointId}"
      Target: !Sub "integrations/${InboundIntegration}"

  InboundIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt InboundFunction.Arn
      PayloadFormatVersion: "2.0"

  InboundPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref InboundFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/*/api/webhooks/inbound/*"

  ConsoleHomeRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: "ANY /backend"
      Target: !Sub "integrations/${ConsoleIntegration}"

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: "ANY /backend/{proxy+}"
      Target: !Sub "integrations/${ConsoleIntegration}"

  ConsoleIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ConsoleFunction.Arn
      PayloadFormatVersion: "2.0"

  ConsolePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ConsoleFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/*/backend*"

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        - { CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2 }

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: { ApiId: !Ref HttpApi, DomainName: !Ref Domain, Stage: !Ref Stage }

  # Functions, each with its role and its log. Those that feed a queue which leads back to them
  # allow recursion, or Lambda would cut a retry schedule short. The schedule is their bound.
  # On AWS `sqs:SendMessage*` is one action. MiniStack has a second, for batches.

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-api } }
    Properties:
      Description: The HTTP API
      CodeUri: .
      Role: !GetAtt ApiRole.Arn
      Timeout: 29
      LoggingConfig: { LogGroup: !Ref ApiLog }
      RecursiveLoop: Allow
      VpcConfig: !If [HasSubnets, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]

  ApiLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref TargetsPolicy
        - !If [HasSubnets, !Ref SubnetsPolicy, !Ref AWS::NoValue]
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLog.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:UpdateItem
                Resource: [!GetAtt EventsTable.Arn, !Sub "${EventsTable.Arn}/index/*"]
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                Resource: [!GetAtt StateTable.Arn, !Sub "${StateTable.Arn}/index/*"]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt RetriesQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              # Without this, S3 answers 403 for an object that is gone.
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadsBucket.Arn
              - Effect: Allow
                Action: [kms:Encrypt, kms:Decrypt]
                Resource: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt AdminKey.Id

  ConsoleFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-console } }
    Properties:
      Description: The console and the portal
      CodeUri: .
      Role: !GetAtt ConsoleRole.Arn
      Timeout: 29
      LoggingConfig: { LogGroup: !Ref ConsoleLog }
      RecursiveLoop: Allow
      VpcConfig: !If [HasSubnets, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]

  ConsoleLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  ConsoleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref TargetsPolicy
        - !If [HasSubnets, !Ref SubnetsPolicy, !Ref AWS::NoValue]
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: console
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ConsoleLog.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                Resource: [!GetAtt EventsTable.Arn, !Sub "${EventsTable.Arn}/index/*"]
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                Resource: [!GetAtt StateTable.Arn, !Sub "${StateTable.Arn}/index/*"]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt RetriesQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              # Without this, S3 answers 403 for an object that is gone.
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadsBucket.Arn
              - Effect: Allow
                Action: [kms:Encrypt, kms:Decrypt]
                Resource: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt AdminKey.Id

  InboundFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-inbound } }
    Properties:
      Description: Receives webhooks from providers
      CodeUri: .
      Role: !GetAtt InboundRole.Arn
      Timeout: 29
      LoggingConfig: { LogGroup: !Ref InboundLog }
      RecursiveLoop: Allow

  InboundLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  InboundRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: inbound
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt InboundLog.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
                Resource: !GetAtt StateTable.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["endpoint#*", "tenant#*", "config#*", installation] }
              - Effect: Allow
                Action: [dynamodb:UpdateItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt StateTable.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: ["allowance#*", "rejections#*"] }
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt TalliesQueue.Arn]
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]

  FanoutFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-fanout } }
    Properties:
      Description: Takes in EventBridge events, and routes stored events
      CodeUri: .
      Role: !GetAtt FanoutRole.Arn
      Timeout: 60
      LoggingConfig: { LogGroup: !Ref FanoutLog }
      RecursiveLoop: Allow
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt EventsTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 5
            # Well before the stream drops a record, at 24 hours.
            MaximumRecordAgeInSeconds: 21600
            DestinationConfig: { OnFailure: { Destination: !GetAtt FailuresBucket.Arn } }
        Ingest:
          Type: SQS
          Properties:
            Queue: !GetAtt IngestQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !FindInMap [Concurrency, !Ref DeliveryConcurrency, Number] }

  FanoutLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  FanoutRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: fanout
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt FanoutLog.Arn
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
                Resource: !GetAtt EventsTable.StreamArn
              - { Sid: ListStreams, Effect: Allow, Action: dynamodb:ListStreams, Resource: "*" }
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                Resource: !GetAtt StateTable.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt IngestQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt JobsQueue.Arn, !GetAtt TalliesQueue.Arn]
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              - Effect: Allow
                Action: [s3:PutObject]
                Resource: !Sub "${FailuresBucket.Arn}/*"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt FailuresBucket.Arn

  DeliveryFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-delivery } }
    Properties:
      Description: Makes and records attempts
      CodeUri: .
      Role: !GetAtt DeliveryRole.Arn
      Timeout: 60
      LoggingConfig: { LogGroup: !Ref DeliveryLog }
      RecursiveLoop: Allow
      VpcConfig: !If [HasSubnets, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Deliveries:
          Type: SQS
          Properties:
            Queue: !GetAtt DeliveriesQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !FindInMap [Concurrency, !Ref DeliveryConcurrency, Number] }
        Retries:
          Type: SQS
          Properties:
            Queue: !GetAtt RetriesQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !FindInMap [Concurrency, !Ref RetryConcurrency, Number] }

  DeliveryLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  DeliveryRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !Ref TargetsPolicy
        - !If [HasSubnets, !Ref SubnetsPolicy, !Ref AWS::NoValue]
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: delivery
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DeliveryLog.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                Resource: [!GetAtt StateTable.Arn, !Sub "${StateTable.Arn}/index/*"]
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt DeliveriesQueue.Arn, !GetAtt RetriesQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt RetriesQueue.Arn, !GetAtt JobsQueue.Arn, !GetAtt TalliesQueue.Arn]
              - Effect: Allow
                Action: [s3:GetObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadsBucket.Arn
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]

  MaintenanceFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: hookloft-maintenance } }
    Properties:
      Description: Sweeps, runs jobs, adds up statistics and recovers failed messages
      CodeUri: .
      Role: !GetAtt MaintenanceRole.Arn
      Timeout: 60
      LoggingConfig: { LogGroup: !Ref MaintenanceLog }
      RecursiveLoop: Allow
      VpcConfig: !If [HasSubnets, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt JobsQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 10 }
        Tallies:
          Type: SQS
          Properties:
            Queue: !GetAtt TalliesQueue.Arn
            BatchSize: 2000
            MaximumBatchingWindowInSeconds: 20
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }
        DeadLetters:
          Type: SQS
          Properties:
            Queue: !GetAtt DeadLetterQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  MaintenanceLog:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  MaintenanceRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }]
      ManagedPolicyArns:
        - !If [HasSubnets, !Ref SubnetsPolicy, !Ref AWS::NoValue]
        - !If [HasKey, !Ref StorageKeyPolicy, !Ref AWS::NoValue]
        - !If [Traces, !Ref TracingPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: maintenance
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt MaintenanceLog.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                Resource: [!GetAtt EventsTable.Arn, !Sub "${EventsTable.Arn}/index/*"]
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                  - dynamodb:UpdateItem
                Resource: [!GetAtt StateTable.Arn, !Sub "${StateTable.Arn}/index/*"]
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt JobsQueue.Arn, !GetAtt TalliesQueue.Arn, !GetAtt DeadLetterQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource:
                  - !GetAtt DeliveriesQueue.Arn
                  - !GetAtt RetriesQueue.Arn
                  - !GetAtt JobsQueue.Arn
                  - !GetAtt TalliesQueue.Arn
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${PayloadsBucket.Arn}/*"
              - Effect: Allow
                Action: [s3:GetObject, s3:DeleteObject]
                Resource: !Sub "${FailuresBucket.Arn}/*"
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt FailuresBucket.Arn
              - Effect: Allow
                Action: [kms:Encrypt, kms:Decrypt]
                Resource: !If [MakesKey, !GetAtt Key.Arn, !Ref KmsKeyArn]

  # Rights that several roles share.

  TargetsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: AssumeTenantRoles
            Effect: Allow
            Action: sts:AssumeRole
            Resource: !Sub "arn:${AWS::Partition}:iam::*:role/*"
          - !If
            - HasDirectTargets
            - { Effect: Allow, Action: [sqs:SendMessage, sns:Publish], Resource: !Ref DirectTargets }
            - !Ref AWS::NoValue
          - !If
            - HasDirectTargets
            - Sid: UseTargetKeys
              Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: "*"
              Condition: { StringLike: { kms:ViaService: ["sqs.*.amazonaws.com", "sns.*.amazonaws.com"] } }
            - !Ref AWS::NoValue

  SubnetsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasSubnets
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: UseSubnets
            Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
            # This key is set for a function's own calls, so only the Lambda service gets these.
            Condition: { "Null": { lambda:SourceFunctionArn: "true" } }

  StorageKeyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKey
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource: !Ref KmsKeyArn
            Condition: { StringLike: { kms:ViaService: ["dynamodb.*.amazonaws.com", "s3.*.amazonaws.com"] } }

  TracingPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: Traces
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Sid: WriteTraces, Effect: Allow, Action: [xray:PutTelemetryRecords, xray:PutTraceSegments], Resource: "*" }

  # Alarms. docs/runbook.md has an entry for each.

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail }

  ApiFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API, the console or inbound is answering with 5xx
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StreamStalled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Events are routed more than a minute late
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{ Name: FunctionName, Value: !Ref FanoutFunction }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 60000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FanoutThrottled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda has no room to run fan-out
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref FanoutFunction }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  MaintenanceStalled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has succeeded for ten minutes
      Namespace: Hookloft
      MetricName: Sweeps
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  DeliveriesLate:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: First attempts have waited for more than five minutes
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeliveriesQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RetriesLate:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Retries are more than 15 minutes past the longest delay
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt RetriesQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  MessagesRescued:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Hookloft failed repeatedly at some messages, and brought them back
      Namespace: Hookloft
      MetricName: Rescued
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RescueStalled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The dead-letter queue is not being emptied
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  EventsRefused:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Events from EventBridge could not be accepted, and were kept
      Namespace: Hookloft
      MetricName: EventsRefused
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub "${AWS::StackName}-${AWS::Region}"
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Deliveries", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Hookloft", "Delivered", "Stack", "${AWS::StackName}"],
            ["Hookloft", "DeadLetters", "Stack", "${AWS::StackName}"],
            ["Hookloft", "Rescued", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Inbound", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["Hookloft", "Received", "Stack", "${AWS::StackName}"],
            ["Hookloft", "Rejected", "Stack", "${AWS::StackName}"],
            ["Hookloft", "Unrouted", "Stack", "${AWS::StackName}"],
            ["Hookloft", "EventsRefused", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Worst p99, ms", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["Hookloft", "DeliveryP99Ms", "Stack", "${AWS::StackName}"],
            ["Hookloft", "InboundP99Ms", "Stack", "${AWS::StackName}"],
            ["AWS/Lambda", "IteratorAge", "FunctionName", "${FanoutFunction}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeliveriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RetriesQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${JobsQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${IngestQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${ApiFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${ConsoleFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${InboundFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${FanoutFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${DeliveryFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${MaintenanceFunction}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {"title": "Concurrency", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ApiFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ConsoleFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${InboundFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${FanoutFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${DeliveryFunction}"],
            ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${MaintenanceFunction}"]]}}
        ]}

Outputs:
  ApiUrl:
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt HttpApi.ApiEndpoint]
  ConsoleUrl:
    Value: !If [HasDomain, !Sub "https://${DomainName}/backend", !Sub "${HttpApi.ApiEndpoint}/backend"]
  AdminKeySecret:
    Description: The secret that holds the first platform key
    Value: !Ref AdminKey
  EventBus:
    Value: !If [MakesBus, !Ref Bus, !Ref ExistingBus]
  AlarmTopic:
    Value: !Ref AlarmTopic
  DomainTarget:
    Condition: HasDomain
    Description: What the DNS record of DomainName must point at
    Value: !GetAtt Domain.RegionalDomainName
